// Found only through its loader's $ORIGIN.

#include <stdlib.h>

__attribute__((weak)) void on_load(void);

static void* volatile table;
void* volatile kept;

__attribute__((constructor)) static void load(void) {
    table = malloc(400000);
    if (on_load != NULL) {
        on_load();
    }
}

__attribute__((destructor)) static void unload(void) {
    free(table);
}

void keep(size_t size) {
    kept = malloc(size);  // PLUGIN
}

void drop(void) {
    free(kept);
}
