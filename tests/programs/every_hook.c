// Each marked line leaves that many MiB live at exit. Exits with the number of the first check that fails.

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__))

static void* volatile kept;
static volatile size_t impossible = SIZE_MAX / 4;

static void use_the_heap(void) {
    errno = EDOM;
    kept = malloc(10 * MIB);  // KEEPS 10 heap
    CHECK(errno == EDOM);
    kept = calloc(11, MIB);                // KEEPS 11 heap
    kept = aligned_alloc(4096, 12 * MIB);  // KEEPS 12 heap
    CHECK((uintptr_t)kept % 4096 == 0);
    kept = memalign(256, 13 * MIB);  // KEEPS 13 heap
    kept = valloc(14 * MIB);         // KEEPS 14 heap
    kept = pvalloc(15 * MIB);        // KEEPS 15 heap
    void* block = NULL;
    CHECK(posix_memalign(&block, 64, 16 * MIB) == 0);  // KEEPS 16 heap
    CHECK(posix_memalign(&block, 3, 16 * MIB) == EINVAL);

    block = malloc(9 * MIB);             // KEEPS 0 heap
    kept = realloc(block, 17 * MIB);     // KEEPS 17 heap
    kept = malloc(9 * MIB);              // KEEPS 0 heap
    kept = reallocarray(kept, 18, MIB);  // KEEPS 18 heap
    kept = malloc(19 * MIB);             // KEEPS 19 heap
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
    munmap(holed + 5 * MIB, 6 * MIB);
    kept = mmap(holed + 20 * MIB, 4 * MIB, PROT_NONE, own | MAP_FIXED, -1, 0);  // KEEPS 0 mapping

    kept = mmap(NULL, 8 * MIB, both, own, -1, 0);            // KEEPS 0 mapping
    kept = mremap(kept, 8 * MIB, 21 * MIB, MREMAP_MAYMOVE);  // KEEPS 21 mapping
    kept = mmap(NULL, 22 * MIB, both, own, -1, 0);           // KEEPS 22 mapping
    CHECK(mremap(kept, 22 * MIB, impossible, MREMAP_MAYMOVE) == MAP_FAILED);

    kept = mmap(NULL, 23 * MIB, both, MAP_SHARED | MAP_ANONYMOUS, -1, 0);  // KEEPS 23 shared
    const int segment = memfd_create("segment", 0);
    CHECK(ftruncate(segment, 24 * MIB) == 0);
    kept = mmap64(NULL, 24 * MIB, both, MAP_SHARED, segment, 0);  // KEEPS 24 shared

    kept = mmap(NULL, 1000 * MIB, PROT_NONE, own, -1, 0);                                      // KEEPS 0 mapping
    kept = mmap(NULL, 50 * MIB, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0);  // KEEPS 0 mapping
}

int main(void) {
    use_the_heap();
    use_mappings();
    return 0;
}
