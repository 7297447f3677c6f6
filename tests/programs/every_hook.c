// Each marked line leaves that many MiB live at exit. Exits with the number of the first check that fails.

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "checks.h"

#define MIB ((size_t)1 << 20)
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__))

static void* volatile kept;
static volatile size_t impossible = SIZE_MAX / 4;

static void use_the_heap(void) {
    errno = EDOM;
    kept = filled(malloc(10 * MIB), 10 * MIB);  // KEEPS 10 heap
    CHECK(errno == EDOM);
    kept = filled(calloc(11, MIB), 11 * MIB);                // KEEPS 11 heap
    kept = filled(aligned_alloc(4096, 12 * MIB), 12 * MIB);  // KEEPS 12 heap
    CHECK((uintptr_t)kept % 4096 == 0);
    kept = filled(memalign(256, 13 * MIB), 13 * MIB);  // KEEPS 13 heap
    kept = filled(valloc(14 * MIB), 14 * MIB);         // KEEPS 14 heap
    kept = filled(pvalloc(15 * MIB), 15 * MIB);        // KEEPS 15 heap
    void* block = NULL;
    CHECK(posix_memalign(&block, 64, 16 * MIB) == 0);  // KEEPS 16 heap
    filled(block, 16 * MIB);
    CHECK(posix_memalign(&block, 3, 16 * MIB) == EINVAL);

    block = malloc(9 * MIB);                               // KEEPS 0 heap
    kept = filled(realloc(block, 17 * MIB), 17 * MIB);     // KEEPS 17 heap
    kept = malloc(9 * MIB);                                // KEEPS 0 heap
    kept = filled(reallocarray(kept, 18, MIB), 18 * MIB);  // KEEPS 18 heap
    kept = filled(malloc(19 * MIB), 19 * MIB);             // KEEPS 19 heap
    CHECK(realloc(kept, impossible) == NULL && errno == ENOMEM);
    CHECK(reallocarray(kept, impossible, 8) == NULL && errno == ENOMEM);
    kept = malloc(9 * MIB);  // KEEPS 0 heap
    free(kept);
    CHECK(errno == ENOMEM);
}

static void use_mappings(void) {
    const int both = PROT_READ | PROT_WRITE;
    const int own = MAP_PRIVATE | MAP_ANONYMOUS;
    char* holed = mmap(NULL, 30 * MIB, both, own, -1, 0);  // KEEPS 20 mapping
    filled(holed, 30 * MIB);
    munmap(holed + 5 * MIB, 6 * MIB);
    kept = mmap(holed + 20 * MIB, 4 * MIB, PROT_NONE, own | MAP_FIXED, -1, 0);  // KEEPS 0 mapping

    kept = mmap(NULL, 8 * MIB, both, own, -1, 0);                              // KEEPS 0 mapping
    kept = filled(mremap(kept, 8 * MIB, 21 * MIB, MREMAP_MAYMOVE), 21 * MIB);  // KEEPS 21 mapping
    kept = filled(mmap(NULL, 22 * MIB, both, own, -1, 0), 22 * MIB);           // KEEPS 22 mapping
    CHECK(mremap(kept, 22 * MIB, impossible, MREMAP_MAYMOVE) == MAP_FAILED);

    kept = filled(mmap(NULL, 23 * MIB, both, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 23 * MIB);  // KEEPS 23 shared
    const int segment = memfd_create("segment", 0);
    CHECK(ftruncate(segment, 24 * MIB) == 0);
    kept = filled(mmap64(NULL, 24 * MIB, both, MAP_SHARED, segment, 0), 24 * MIB);  // KEEPS 24 shared

    kept = mmap(NULL, 1000 * MIB, PROT_NONE, own, -1, 0);                                      // KEEPS 0 mapping
    kept = mmap(NULL, 50 * MIB, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);  // KEEPS 0 mapping
}

int main(void) {
    use_the_heap();
    use_mappings();
    return 0;
}
