// Preloaded, it holds up the first calloc of an injected dlopen until a line is typed.

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void* __libc_calloc(size_t count, size_t size);  // NOLINT(bugprone-reserved-identifier)

void* calloc(size_t count, size_t size) {
    static int stalled;
    sigset_t blocked;
    char line = 0;
    // Only an injector blocks that signal here.
    if (!stalled && sigprocmask(SIG_SETMASK, NULL, &blocked) == 0 && sigismember(&blocked, SIGTERM)) {
        stalled = 1;
        if (write(STDOUT_FILENO, "stalled\n", 8) != 8 || read(STDIN_FILENO, &line, 1) != 1) {
            abort();
        }
    }
    return __libc_calloc(count, size);
}
