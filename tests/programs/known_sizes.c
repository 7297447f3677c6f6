// Forks the given number of children, one after the other. Each keeps 48 MiB at each marked line, with as much again
// allocated and freed in between.

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "checks.h"

static void* volatile kept;

#define KEEP(size)                                          \
    for (long left = 48L << 20; left > 0; left -= (size)) { \
        kept = malloc(size);                                \
        free(kept);                                         \
        kept = filled(malloc(size), size);                  \
    }

static void fill(void) {
    KEEP(40);      // SITE
    KEEP(1000);    // SITE
    KEEP(30000);   // SITE
    KEEP(120000);  // SITE
    KEEP(260000);  // SITE
    KEEP(500000);  // SITE
}

int main(int count, char** arguments) {
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 1; left > 0; --left) {
        if (fork() == 0) {
            fill();
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}
