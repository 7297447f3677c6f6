// Called through ctypes, which releases the GIL.

#include <stdlib.h>

void* volatile kept;

void keep(size_t size) {
    kept = malloc(size);  // NATIVE
}

void call_back(void (*function)(void)) {
    function();  // BETWEEN
    kept = NULL;
}
