// A realloc that takes as long over a block of a few MiB as a real one takes to copy a hundred times as much.

#include <stdlib.h>
#include <unistd.h>

void* __libc_realloc(void* block, size_t size);  // NOLINT(bugprone-reserved-identifier)

void* realloc(void* block, size_t size) {
    if (size > 4 << 20) {
        usleep(50000);
    }
    return __libc_realloc(block, size);
}
