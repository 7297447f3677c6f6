// Does the named thing, which makes it hard to inject into, until SIGTERM. Aborts if anything is amiss.

#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <xmmintrin.h>

#include "checks.h"

static volatile sig_atomic_t done;
static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local void* volatile block;

static void finish(int number) {
    done = number;
}

static void say_ready(void) {
    EXPECT(write(STDOUT_FILENO, "ready\n", 6) == 6);
}

static void spin(int rounds) {
    for (volatile int round = 0; round < rounds; ++round) {
    }
}

struct Registers {
    uint64_t vectors[16][4];
    uint64_t general[7];
    uint64_t red_zone[16];
    double x87;
};

// Loads all that a call may clobber from `in`, spins with the direction flag set, and stores it in `out`.
// Returns the flags.
uint64_t hold(const struct Registers* in, struct Registers* out);
__asm__(
    ".text; hold: .cfi_startproc\n"
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
    "vmovdqu 32*\\n(%rdi), %ymm\\n; mov 568+8*\\n(%rdi), %rax; mov %rax, -128+8*\\n(%rsp)\n"
    ".endr\n"
    "mov 512(%rdi), %rax; mov 520(%rdi), %rcx; mov 528(%rdi), %rdx; mov 536(%rdi), %r8\n"
    "mov 544(%rdi), %r9; mov 552(%rdi), %r10; mov 560(%rdi), %r11; fldl 696(%rdi); std\n"
    "mov $20000000, %edi; 1: dec %rdi; jnz 1b\n"
    "mov %rax, 512(%rsi); mov %rcx, 520(%rsi); mov %rdx, 528(%rsi); mov %r8, 536(%rsi)\n"
    "mov %r9, 544(%rsi); mov %r10, 552(%rsi); mov %r11, 560(%rsi); fstpl 696(%rsi)\n"
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
    "vmovdqu %ymm\\n, 32*\\n(%rsi); mov -128+8*\\n(%rsp), %rax; mov %rax, 568+8*\\n(%rsi)\n"
    ".endr\n"
    "pushf; pop %rax; cld; vzeroupper; ret; .cfi_endproc");

static void hold_registers(void) {
    struct Registers in;
    for (size_t index = 0; index < sizeof in; ++index) {
        ((unsigned char*)&in)[index] = (unsigned char)(index * 7 + 1);
    }
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    const unsigned control = _mm_getcsr();
    say_ready();
    while (!done) {
        struct Registers out;
        const uint64_t direction_flag = 0x400;
        EXPECT((hold(&in, &out) & direction_flag) != 0);
        EXPECT(memcmp((char*)&in, (char*)&out, sizeof in) == 0 && _mm_getcsr() == control);
    }
}

static void hold_errors(void) {
    EXPECT(dlopen("/no/such.so", RTLD_NOW) == NULL);
    errno = EDOM;
    hold_registers();
    EXPECT(errno == EDOM);
    const char* message = dlerror();
    EXPECT(message != NULL && strstr(message, "/no/such.so") != NULL);
}

static void* allocate(void* unused) {
    for (size_t round = 0; !done; ++round) {
        block = malloc(2000 + round % 200000);  // CHURN
        free(block);
        spin(5);
    }
    return unused;
}

// The plug-in's constructor calls this under the loader's lock.
void on_load(void) {
    pthread_mutex_lock(&shared_lock);
    pthread_mutex_unlock(&shared_lock);
}

static void* load_and_unload(void* unused) {
    void* plugin = dlopen("libplugin.so", RTLD_NOW);
    EXPECT(plugin != NULL && dlclose(plugin) == 0);
    return unused;
}

static void* load_all_the_time(void* unused) {
    while (!done) {
        load_and_unload(NULL);
        spin(2000000);
    }
    return unused;
}

static void* hold_shared_lock(void* unused) {
    while (!done) {
        pthread_mutex_lock(&shared_lock);
        spin(200000);
        pthread_mutex_unlock(&shared_lock);
        spin(200000);
    }
    return unused;
}

static void fork_a_loader(void) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(50);
        load_and_unload(NULL);
        _exit(0);
    }
    expect_success(child);
}

static void* fork_all_the_time(void* unused) {
    while (!done) {
        fork_a_loader();
    }
    return unused;
}

static void in_threads(void* (*first)(void*), void* (*others)(void*), int count) {
    pthread_t threads[4];
    for (int index = 0; index < count; ++index) {
        EXPECT(pthread_create(&threads[index], NULL, others, NULL) == 0);
    }
    say_ready();
    first(NULL);
    for (int index = 0; index < count; ++index) {
        pthread_join(threads[index], NULL);
    }
}

static void idle(void) {
    say_ready();
    while (!done) {
        usleep(20000);
    }
}

static void idle_in_handler(int number) {
    (void)number;
    idle();
}

static void idle_on_coroutine(void) {
    enum { Beneath = 1 << 16, Stack = 1 << 14 };
    unsigned char* memory = calloc(1, Beneath + Stack);
    ucontext_t caller;
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){memory + Beneath, 0, Stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, idle, 0);
    swapcontext(&caller, &coroutine);
    EXPECT(memory[0] == 0 && memcmp(memory, memory + 1, Beneath - 1) == 0);
}

static void idle_in_vfork_child(void) {
    const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
    if (child == 0) {
        idle();
        _exit(0);
    }
    expect_success(child);
}

static void idle_under_filter(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
    idle();
}

// Stopping it would cut the write short.
static void write_to_full_pipe(void) {
    static char data[1 << 20];
    signal(SIGTERM, SIG_IGN);
    say_ready();
    EXPECT(write(STDERR_FILENO, data, sizeof data) == sizeof data);
}

static void* end_well(void* unused) {
    // A lock that an injection had left behind would stop another thread here.
    fork_a_loader();
    puts("unharmed");
    exit(0);
    return unused;
}

static void* outlive_main_thread(void* main_thread) {
    pthread_join((pthread_t)main_thread, NULL);
    idle();
    return end_well(NULL);
}

int main(int count, char** arguments) {
    const char* name = arguments[count - 1];
    signal(SIGTERM, finish);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = idle_in_handler}, NULL);
    pthread_t thread;
    IF_NAMED("registers", hold_registers());
    IF_NAMED("errors", hold_errors());
    IF_NAMED("malloc", in_threads(allocate, allocate, 0));
    IF_NAMED("malloc_threads", in_threads(allocate, allocate, 2));
    IF_NAMED("dlopen", in_threads(hold_shared_lock, load_all_the_time, 1));
    IF_NAMED("fork", in_threads(allocate, fork_all_the_time, 3));
    IF_NAMED("idle", idle());
    IF_NAMED("handler", raise(SIGUSR1));
    IF_NAMED("coroutine", idle_on_coroutine());
    IF_NAMED("vfork", idle_in_vfork_child());
    IF_NAMED("seccomp", idle_under_filter());
    IF_NAMED("write", write_to_full_pipe());
    IF_NAMED("no_main_thread",
             (pthread_create(&thread, NULL, outlive_main_thread, (void*)pthread_self()), pthread_exit(NULL)));
    pthread_create(&thread, NULL, end_well, NULL);
    pthread_join(thread, NULL);
    return 1;
}
