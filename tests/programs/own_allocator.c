// A bump allocator that registers its blocks. Its pool comes from malloc or, with an argument, from mmap.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memtide.h"

enum { pool_size = 96 << 20, block_size = 4096, kept_count = 8192, passing_count = 4096 };

static int heap;
static char* next;

static inline __attribute__((always_inline, artificial)) char* take(void) {
    char* block = next;
    next += block_size;
    memtide_allocated(heap, block, block_size);
    memset(block, 1, block_size);
    return block;
}

__attribute__((noinline)) static void keep_blocks(void) {
    for (int index = 0; index < kept_count; ++index) {
        take();
    }
}

__attribute__((noinline)) static void use_and_free_blocks(void) {
    for (int index = 0; index < passing_count; ++index) {
        char* block = take();
        memtide_freed(heap, block);
    }
}

int main(int count, char** arguments) {
    (void)arguments;
    heap = memtide_register_heap("bump");
    next = count > 1 ? mmap(NULL, pool_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                     : malloc(pool_size);
    if (count == 1) {
        memtide_add_pool(heap, next);
    }
    keep_blocks();
    use_and_free_blocks();
    printf("%d\n", heap != 0);
    sleep(3);
}
