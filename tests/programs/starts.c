// starts WAY COMMAND: has a shell run COMMAND, through the named function of the C library.

#include <fcntl.h>
#include <spawn.h>

#include "checks.h"

static void copy_output(FILE* from) {
    for (int byte = 0; (byte = fgetc(from)) != EOF;) {
        putchar(byte);
    }
    EXPECT(pclose(from) == 0);
}

int main(int count, char** arguments) {
    EXPECT(count == 3);
    const char* name = arguments[1];
    char* words[] = {"sh", "-c", arguments[2], NULL};
    pid_t child = 0;
    IF_NAMED("execl", execl("/bin/sh", "sh", "-c", words[2], NULL));
    IF_NAMED("execle", execle("/bin/sh", "sh", "-c", words[2], NULL, environ));
    IF_NAMED("execlp", execlp("sh", "sh", "-c", words[2], NULL));
    IF_NAMED("execv", execv("/bin/sh", words));
    IF_NAMED("execve", execve("/bin/sh", words, environ));
    IF_NAMED("execvp", execvp("sh", words));
    IF_NAMED("execvpe", execvpe("sh", words, environ));
    IF_NAMED("fexecve", fexecve(open("/bin/sh", O_RDONLY | O_CLOEXEC), words, environ));
    IF_NAMED("posix_spawn", posix_spawn(&child, "/bin/sh", NULL, NULL, words, environ));
    IF_NAMED("posix_spawnp", posix_spawnp(&child, "sh", NULL, NULL, words, environ));
    IF_NAMED("system", EXPECT(system(words[2]) == 0));     // NOLINT(cert-env33-c,bugprone-command-processor)
    IF_NAMED("popen", copy_output(popen(words[2], "r")));  // NOLINT(cert-env33-c,bugprone-command-processor)
    if (child != 0) {
        expect_success(child);
    }
    EXPECT(getenv("LD_PRELOAD") == NULL);
    return 0;
}
