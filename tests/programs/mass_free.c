// Fills the heap, waits for a line on standard input, frees all of it while allocating more, and waits again.

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { Count = 3000, Size = 4 << 20 };

static void* volatile blocks[Count];

static void pause_after(const char* step) {
    puts(step);
    fflush(stdout);
    while (getchar() > '\n') {
    }
}

int main(void) {
    for (int index = 0; index < Count; ++index) {
        blocks[index] = malloc(Size);  // FREED
    }
    pause_after("filled");
    // Enough to fill the ring several times over.
    for (int round = 0; round < 100000; ++round) {
        munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    }
    for (int index = 0; index < Count; ++index) {
        free(blocks[index]);
    }
    pause_after("freed");
    return 0;
}
