// Called through ctypes, which releases the GIL.

#include <pthread.h>
#include <stdlib.h>

#include "checks.h"

void* volatile kept;

void keep(size_t size) {
    kept = filled(malloc(size), size);  // NATIVE
}

void call_back(void (*function)(void)) {
    function();  // BETWEEN
    kept = NULL;
}

static void* allocate(void* unused) {
    for (int round = 0; round < 20; ++round) {
        kept = malloc(1 << 20);
        free(kept);
    }
    return unused;
}

void wait_for_allocating_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, allocate, NULL);
    pthread_join(thread, NULL);
}

void allocate_for_ever(void) {
    while (1) {
        void* volatile block = malloc(100000);
        free(block);
    }
}
