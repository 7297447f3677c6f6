// For programs that tell whether they have been harmed.

#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : (printf("failed: %s\n", #condition), fflush(stdout), abort()))

// For a local variable `name`.
#define IF_NAMED(text, action) (strcmp(name, text) == 0 ? (void)(action) : (void)0)

// Only what is resident counts for a site.
static inline void* filled(void* block, size_t size) {
    for (size_t offset = 0; offset < size; offset += 4096) {
        ((volatile char*)block)[offset] = 1;
    }
    ((volatile char*)block)[size - 1] = 1;
    return block;
}

// closefrom came with glibc 2.34.
static inline void close_from(int first) {
    for (int number = first; number < 1024; ++number) {
        close(number);
    }
}

static inline void expect_success(pid_t child) {
    int status = 1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}
