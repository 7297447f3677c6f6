// For programs that tell whether they have been harmed.

#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define EXPECT(condition) ((condition) ? (void)0 : (printf("failed: %s\n", #condition), fflush(stdout), abort()))

// For a local variable `name`.
#define IF_NAMED(text, action) (strcmp(name, text) == 0 ? (void)(action) : (void)0)

static inline void expect_success(pid_t child) {
    int status = 1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}
