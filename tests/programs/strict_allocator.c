// A malloc that, like jemalloc, maps memory under its lock. It aborts if it is entered again from there, and at exit
// says how often it was called. It never reuses a block.

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static long calls;

void* malloc(size_t size) {
    if (pthread_mutex_lock(&lock) == EDEADLK) {
        abort();
    }
    ++calls;
    size_t* pages = mmap(NULL, size + 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_mutex_unlock(&lock);
    *pages = size;
    return pages + 2;
}

void free(void* block) {
    (void)block;
}

void* calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void* realloc(void* block, size_t size) {
    const size_t old = block != NULL ? ((size_t*)block)[-2] : 0;
    return memcpy(malloc(size), block != NULL ? block : "", old < size ? old : size);
}

__attribute__((destructor)) static void report(void) {
    dprintf(1, "%ld calls\n", calls);
}
