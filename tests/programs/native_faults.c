// The native side of faults.py.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static void* volatile last;

static void* touched(void* block, size_t size) {
    last = memset(block, 1, size);
    return block;
}

void lose_blocks(int count, size_t size, int cured) {
    for (int index = 0; index < count; ++index) {
        void* block = touched(malloc(size), size);  // lost
        if (cured) {
            free(block);
        }
    }
}

void reserve(size_t size) {
    last = malloc(size);
    last = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    last = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// Reading maps the kernel's page of zeros, which takes no memory.
int read_zeros(size_t size) {
    const volatile char* zeros = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int sum = 0;
    for (size_t offset = 0; offset < size; offset += 4096) {
        sum += zeros[offset];
    }
    return sum;
}

void map_behind_hooks(size_t size, int cured) {
    void* range = (void*)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    touched(range, size);
    if (cured) {
        syscall(SYS_munmap, range, size);
    }
}

void move_break(size_t size) {
    touched(sbrk((intptr_t)size), size);
}

static char table[64 << 20];

void fill_table(size_t offset, size_t size) {
    touched(table + offset, size);
}

static void* end_at_once(void* unused) {
    return unused;
}

void run_thread(int joined) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, end_at_once, NULL) == 0 && joined) {
        pthread_join(thread, NULL);
    }
}

// What is cut off each block is just too small for the next.
void shrink_in_place(int count, size_t size) {
    void* blocks[count];
    for (int index = 0; index < count; ++index) {
        blocks[index] = touched(malloc(size), size);
    }
    for (int index = 0; index < count; ++index) {
        last = realloc(blocks[index], 100);
    }
}

// A small block after each keeps the freed ones from the top of the heap.
void leave_holes(int count, size_t size) {
    void** blocks = malloc(sizeof(void*) * (size_t)count);
    for (int index = 0; index < count; ++index) {
        blocks[index] = touched(malloc(size), size);
        touched(malloc(24), 24);
    }
    for (int index = 0; index < count; ++index) {
        free(blocks[index]);
    }
    free((void*)blocks);
}
