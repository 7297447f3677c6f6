// Sleeps in the named call until SIGUSR1 comes, and says whether anything else disturbed it. Then keeps 40 MiB.

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "checks.h"

enum { Hour = 3600 };

static volatile sig_atomic_t signalled;
void* volatile kept;

static void note(int number) {
    signalled = number;
}

static long receive(int timeout_s) {
    int ends[2];
    char byte = 0;
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){timeout_s, 0}, sizeof(struct timeval));
    return recv(ends[0], &byte, 1, 0);
}

static long wait_for_semaphore(void) {
    sem_t never;
    sem_init(&never, 0, 0);
    return sem_timedwait(&never, &(struct timespec){time(NULL) + Hour, 0});
}

static long sleep_in(const char* name) {
    char byte = 0;
    struct epoll_event event;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGWINCH);
#define RETURN_IF_NAMED(text, call) \
    if (strcmp(name, text) == 0) {  \
        return call;                \
    }
    RETURN_IF_NAMED("read", read(STDIN_FILENO, &byte, 1))
    RETURN_IF_NAMED("poll", poll(NULL, 0, Hour * 1000))
    RETURN_IF_NAMED("select", select(0, NULL, NULL, NULL, &(struct timeval){Hour, 0}))
    RETURN_IF_NAMED("nanosleep", nanosleep(&(struct timespec){Hour, 0}, NULL))
    RETURN_IF_NAMED("epoll", epoll_wait(epoll_create1(0), &event, 1, -1))
    RETURN_IF_NAMED("timed_epoll", epoll_wait(epoll_create1(0), &event, 1, Hour * 1000))
    RETURN_IF_NAMED("semaphore", wait_for_semaphore())
    RETURN_IF_NAMED("recv", receive(0))
    RETURN_IF_NAMED("timed_recv", receive(Hour))
    RETURN_IF_NAMED("sigsuspend", sigsuspend(&signals))
    RETURN_IF_NAMED("sigwaitinfo", sigwaitinfo(&signals, NULL))
    abort();
}

int main(int count, char** arguments) {
    static char alternate[1 << 16];
    sigaltstack(&(stack_t){alternate, 0, sizeof alternate}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note}, NULL);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    setvbuf(stdout, NULL, _IONBF, 0);
    puts("ready");

    const int interrupted = sleep_in(arguments[count - 1]) == -1 && errno == EINTR && signalled;
    stack_t stack;
    sigaltstack(NULL, &stack);
    sigprocmask(SIG_SETMASK, NULL, &blocked);
    const int same = stack.ss_sp == alternate && sigismember(&blocked, SIGUSR2) && !sigismember(&blocked, SIGWINCH) &&
                     !sigismember(&blocked, SIGUSR1);
    kept = filled(malloc(40 << 20), 40 << 20);  // KEPT
    puts(!interrupted ? "woken early" : !same ? "signals changed" : "unharmed");
    return 0;
}
