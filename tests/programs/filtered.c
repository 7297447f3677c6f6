// filtered LIST WAY [COMMAND...]: installs a seccomp filter that kills, then allocates, alone and in a child, or runs
// COMMAND. LIST is "deny" or "allow", and WAY is "prctl", "syscall" or "threads".

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "checks.h"

static void* volatile kept;

static const int denied[] = {SYS_socket, SYS_connect,          SYS_sendmsg, SYS_memfd_create, SYS_getpid,
                             SYS_gettid, SYS_process_vm_readv, SYS_futex,   SYS_sched_yield};
// What this program and the loader need.
static const int allowed[] = {
    SYS_brk,   SYS_mmap,      SYS_munmap,    SYS_mprotect,        SYS_write,          SYS_exit_group,
    SYS_clone, SYS_wait4,     SYS_execve,    SYS_access,          SYS_openat,         SYS_newfstatat,
    SYS_fstat, SYS_read,      SYS_pread64,   SYS_close,           SYS_arch_prctl,     SYS_set_tid_address,
    SYS_rseq,  SYS_prlimit64, SYS_getrandom, SYS_set_robust_list, SYS_rt_sigprocmask, SYS_madvise};

static void install(int allows, const char* way) {
    const int* calls = allows ? allowed : denied;
    const size_t count = (allows ? sizeof allowed : sizeof denied) / sizeof(int);
    struct sock_filter steps[64] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short length = 1;
    for (size_t index = 0; index < count; ++index) {
        steps[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[index], 0, 1);
        steps[length++] =
            (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, allows ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS);
    }
    steps[length++] =
        (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, allows ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ALLOW);
    const struct sock_fprog program = {length, steps};
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (strcmp(way, "prctl") == 0) {
        EXPECT(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    } else {
        const int flags = strcmp(way, "threads") == 0 ? SECCOMP_FILTER_FLAG_TSYNC : 0;
        EXPECT(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program) == 0);
    }
}

static void churn(void) {
    for (int round = 0; round < 20000; ++round) {
        void* volatile block = malloc(100000);
        free(block);
    }
}

static void* churn_forever(void* started) {
    for (;;) {
        churn();
        *(volatile int*)started = 1;
    }
    return NULL;
}

int main(int count, char** arguments) {
    kept = filled(malloc(40 << 20), 40 << 20);  // KEPT
    if (strcmp(arguments[2], "threads") == 0) {
        static volatile int started;
        pthread_t thread;
        EXPECT(pthread_create(&thread, NULL, churn_forever, (void*)&started) == 0);
        while (!started) {
        }
    }
    install(strcmp(arguments[1], "allow") == 0, arguments[2]);
    churn();
    if (count > 3) {
        execv(arguments[3], arguments + 3);
        abort();
    }
    // To fork beside a thread that allocates takes a lock, and the filter forbids waiting for one.
    if (strcmp(arguments[2], "threads") != 0) {
        const pid_t child = fork();
        if (child == 0) {
            churn();
            _exit(0);
        }
        expect_success(child);
    }
    EXPECT(write(STDOUT_FILENO, "unharmed\n", 9) == 9);
    _exit(0);
}
