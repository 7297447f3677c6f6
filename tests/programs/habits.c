// Has the named habit, which has broken some profiler. Then keeps 40 MiB and says that it is unharmed.

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "checks.h"

#if !__GLIBC_PREREQ(2, 34)
#define mallinfo2 mallinfo
#endif

static _Thread_local void* volatile block;
static sem_t allocated;

static void churn(int rounds) {
    for (int round = 0; round < rounds; ++round) {
        block = malloc(300000 + round);
        free(block);
    }
}

static void in_threads(int count, void* (*work)(void*), size_t stack_size) {
    pthread_t threads[200];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    for (int index = 0; index < count; ++index) {
        EXPECT(pthread_create(&threads[index], &attributes, work, NULL) == 0);
    }
    for (int index = 0; index < count; ++index) {
        pthread_join(threads[index], NULL);
    }
}

static void* churn_and_tell(void* unused) {
    churn(20);
    sem_post(&allocated);
    return unused;
}

// Called under one of the loader's locks, so it hangs if a hook needs that.
static int wait_for_another_thread(struct dl_phdr_info* module, size_t size, void* thread) {
    (void)module, (void)size;
    pthread_create(thread, NULL, churn_and_tell, NULL);
    sem_wait(&allocated);
    return 1;
}

static void use_the_loader(void) {
    pthread_t thread;
    dl_iterate_phdr(wait_for_another_thread, &thread);
    pthread_join(thread, NULL);
    // Both depend on who the caller is.
    EXPECT(dlopen("libplugin.so", RTLD_NOW) != NULL);
    EXPECT(dlsym(RTLD_NEXT, "getpid") == dlsym(RTLD_DEFAULT, "getpid"));
    EXPECT(dlopen("/no/such.so", RTLD_NOW) == NULL);
    churn(20);
    EXPECT(dlerror() != NULL);
}

static void* load_and_unload(void* unused) {
    for (int round = 0; round < 300; ++round) {
        void* plugin = dlopen("libplugin.so", RTLD_NOW);
        churn(2);
        EXPECT(plugin != NULL && dlclose(plugin) == 0);
    }
    return unused;
}

static void check_what_calls_return(void) {
    const volatile size_t too_much = SIZE_MAX / 2;
    for (size_t alignment = 16; alignment <= 1 << 21; alignment *= 2) {
        void* blocks[3] = {aligned_alloc(alignment, 1 << 21), memalign(alignment, 1 << 21)};
        EXPECT(posix_memalign(&blocks[2], alignment, 1 << 21) == 0);
        for (int index = 0; index < 3; ++index) {
            block = blocks[index];
            EXPECT((uintptr_t)block % alignment == 0 && malloc_usable_size(block) >= 1 << 21);
            free(block);
        }
    }
    errno = EDOM;
    churn(50);
    EXPECT(errno == EDOM);
    void* untouched = &untouched;
    EXPECT(posix_memalign(&untouched, 24, 1 << 21) == EINVAL && untouched == &untouched);
    EXPECT(malloc(too_much) == NULL && errno == ENOMEM && calloc(too_much, 4) == NULL);
    EXPECT(mmap(NULL, 4096, PROT_READ, MAP_SHARED, -1, 0) == MAP_FAILED && errno == EBADF);
    // It is still glibc's own heap.
    const size_t before = mallinfo2().uordblks;
    block = malloc(50000);
    EXPECT(mallinfo2().uordblks - before >= 50000);
}

static void expect_no_signals_or_timers(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    churn(3000);
    EXPECT(sigtimedwait(&all, NULL, &(struct timespec){0, 200000000}) == -1 && errno == EAGAIN);
    for (int number = 1; number < SIGSYS; ++number) {
        struct sigaction action;
        EXPECT(sigaction(number, NULL, &action) == 0 && (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN));
    }
    for (int kind = ITIMER_REAL; kind <= ITIMER_PROF; ++kind) {
        struct itimerval timer;
        EXPECT(getitimer(kind, &timer) == 0 && !timerisset(&timer.it_value));
    }
    struct stat threads;
    EXPECT(stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 3);
}

static pthread_key_t key;

// glibc calls it again, up to four times, after the thread's other destructors.
static void allocate_at_thread_exit(void* value) {
    churn(3);
    pthread_setspecific(key, value);
}

static void* set_key(void* unused) {
    pthread_setspecific(key, &key);
    return unused;
}

static void allocate_before_main(void) {
    churn(20);
}
__attribute__((section(".preinit_array"), used)) static void (*const early)(void) = allocate_before_main;

// The last thing that exit() does is to flush streams.
static ssize_t allocate_in_last_flush(void* cookie, const char* data, size_t size) {
    (void)cookie, (void)data;
    block = filled(malloc(30 << 20), 30 << 20);  // AFTER DESTRUCTORS
    return (ssize_t)size;
}

static void* spawn(void* unused) {
    for (int round = 0; round < 10; ++round) {
        char* const words[] = {"true", NULL};
        pid_t child = 0;
        EXPECT(posix_spawnp(&child, "true", NULL, NULL, words, environ) == 0);
        expect_success(child);
        child = vfork();  // NOLINT(bugprone-unsafe-functions)
        if (child == 0) {
            munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
            _exit(0);
        }
        expect_success(child);
        churn(20);
    }
    return unused;
}

static void become_daemon(void) {
    int done[2];
    char byte = 0;
    EXPECT(pipe(done) == 0);
    if (fork() != 0) {
        close(done[1]);
        _exit((int)read(done[0], &byte, 1));
    }
    setsid();
    if (fork() != 0) {
        _exit(0);
    }
    const int output = dup2(STDOUT_FILENO, 100);
    close_from(dup2(done[1], 101) + 1);
    // Its own files take every number that a profiler might still be writing to.
    for (int number = 0; number < output; ++number) {
        close(number);
        EXPECT(memfd_create("own", 0) == number);
    }
    churn(500);
    for (int number = 0; number < output; ++number) {
        EXPECT(lseek(number, 0, SEEK_END) == 0);
    }
    dup2(output, STDOUT_FILENO);
}

static void allocate_in_handler(int number) {
    churn(number);
}

static void churn_a_little(void) {
    churn(20);
}

// With a guard beneath it.
static stack_t small_stack(size_t size) {
    char* pages = mmap(NULL, size + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages, 4096, PROT_NONE);
    return (stack_t){pages + 4096, 0, size};
}

static size_t signal_frame_size(void) {
#ifdef _SC_MINSIGSTKSZ
    return (size_t)sysconf(_SC_MINSIGSTKSZ);
#else
    // AT_MINSIGSTKSZ, from Linux 5.14. Before that there is no AMX, and a frame takes less than a page.
    const size_t size = getauxval(51);
    return size != 0 ? size : 4096;
#endif
}

static void use_small_stacks(void) {
    // The loader's first lookup of a function takes more stack than any hook.
    churn(1);
    const stack_t alternate = small_stack(signal_frame_size() + 4096);
    EXPECT(sigaltstack(&alternate, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = allocate_in_handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);

    ucontext_t caller;
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = small_stack(4096);
    coroutine.uc_link = &caller;
    makecontext(&coroutine, churn_a_little, 0);
    swapcontext(&caller, &coroutine);
    in_threads(4, churn_and_tell, PTHREAD_STACK_MIN);
}

static int recurse(int depth) {
    volatile int result = depth == 0 ? (churn(50), 0) : recurse(depth - 1);
    return result;
}

static void use_openmp(void) {
#pragma omp parallel for num_threads(8)
    for (int index = 0; index < 32; ++index) {
        churn(50);
        block = filled(malloc(1 << 21), 1 << 21);  // IN OPENMP
    }
}

static void scribble_on_ring(unsigned seed) {
    FILE* maps = fopen("/proc/self/maps", "r");
    char line[512];
    while (fgets(line, sizeof line, maps) != NULL) {
        if (strstr(line, "memtide-ring") != NULL) {
            churn(100);
            unsigned char* ring = (unsigned char*)strtoull(line, NULL, 16);
            for (int index = 0; index < 200; ++index) {
                ring[rand_r(&seed) % (index < 10 ? 100 : 8000)] = (unsigned char)rand_r(&seed);
            }
        }
    }
    churn(100);
    usleep(100000);
}

int main(int count, char** arguments) {
    const char* name = arguments[1];
    sem_init(&allocated, 0, 0);
    pthread_key_create(&key, allocate_at_thread_exit);
    IF_NAMED("loader", use_the_loader());
    IF_NAMED("dlopen_storm", in_threads(4, load_and_unload, 1 << 20));
    IF_NAMED("results", check_what_calls_return());
    IF_NAMED("no_signals", expect_no_signals_or_timers());
    IF_NAMED("thread_exit", in_threads(200, set_key, 1 << 18));
    IF_NAMED("last_flush", fputc(0, fopencookie(NULL, "w", (cookie_io_functions_t){.write = allocate_in_last_flush})));
    IF_NAMED("spawn", in_threads(4, spawn, 1 << 20));
    IF_NAMED("daemon", become_daemon());
    IF_NAMED("small_stacks", use_small_stacks());
    IF_NAMED("recursion", recurse(100000));
    IF_NAMED("openmp", use_openmp());
    IF_NAMED("scribble", scribble_on_ring((unsigned)strtoul(arguments[count - 1], NULL, 10)));
    block = filled(malloc(40 << 20), 40 << 20);  // KEPT
    puts("unharmed");
    fflush(stdout);
    return 0;
}
