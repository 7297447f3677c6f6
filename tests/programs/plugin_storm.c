// A thread for each library that is named loads it, leaks 1 MiB through it and unloads it, again and again. Meanwhile
// children are forked, which allocate through a library that stays. The main thread has exited by then.
// It ends at a line of input.

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "checks.h"

typedef void Keep(size_t size);

static int rounds;
static atomic_int loaders;
static Keep* keep_in_resident;

static void* load_and_leak(void* path) {
    for (int round = 0; round < rounds; ++round) {
        void* library = dlopen(path, RTLD_NOW);
        EXPECT(library != NULL);
        ((Keep*)dlsym(library, "keep"))(1 << 20);
        EXPECT(dlclose(library) == 0);
    }
    --loaders;
    return NULL;
}

static void* fork_until_done(void* unused) {
    do {
        const pid_t child = fork();
        if (child == 0) {
            keep_in_resident(1 << 20);
            _exit(0);
        }
        expect_success(child);
        usleep(5000);
    } while (loaders > 0);
    puts("unharmed");
    fflush(stdout);
    getchar();
    exit(0);
    return unused;
}

// plugin_storm ROUNDS RESIDENT LIBRARY...
int main(int count, char** arguments) {
    rounds = (int)strtol(arguments[1], NULL, 10);
    keep_in_resident = (Keep*)dlsym(dlopen(arguments[2], RTLD_NOW), "keep");
    loaders = count - 3;
    pthread_t thread;
    for (int index = 3; index < count; ++index) {
        EXPECT(pthread_create(&thread, NULL, load_and_leak, arguments[index]) == 0);
    }
    EXPECT(pthread_create(&thread, NULL, fork_until_done, NULL) == 0);
    pthread_exit(NULL);
}
