// Does what has broken other profilers: forks from many busy threads, allocates in a signal handler and on a tiny
// stack, clones without fork(), closes every descriptor, traps floating-point errors, and allocates after exit().

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "checks.h"

static _Thread_local void* volatile block;

static void churn(int rounds) {
    for (int round = 0; round < rounds; ++round) {
        block = malloc(100000 + round);
        free(block);
    }
}

static void* fork_under_load(void* unused) {
    for (int round = 0; round < 15; ++round) {
        churn(300);
        const pid_t child = fork();
        if (child == 0) {
            churn(50);
            _exit(0);
        }
        expect_success(child);
    }
    return unused;
}

static void map_in_handler(int number) {
    (void)number;
    munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);  // NOLINT(bugprone-signal-handler)
}

__attribute__((destructor)) static void allocate_late(void) {
    churn(50);
}

int main(void) {
    signal(SIGALRM, map_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);

    pthread_attr_t tiny;
    pthread_attr_init(&tiny);
    pthread_attr_setstacksize(&tiny, PTHREAD_STACK_MIN + 16384);
    pthread_t threads[6];
    for (int index = 0; index < 6; ++index) {
        pthread_create(&threads[index], &tiny, fork_under_load, NULL);
    }
    for (int index = 0; index < 6; ++index) {
        pthread_join(threads[index], NULL);
    }

    const pid_t clone = (pid_t)syscall(SYS_fork);
    if (clone == 0) {
        block = malloc(200 << 20);  // IN CLONE
        _exit(0);
    }
    expect_success(clone);

    close_from(3);
    const unsigned all_traps_on = 0;
    _mm_setcsr(all_traps_on);
    churn(300);
    block = filled(malloc(100 << 20), 100 << 20);  // KEPT
    puts(_mm_getcsr() == all_traps_on ? "unharmed" : "floating-point state changed");
    return 0;
}
