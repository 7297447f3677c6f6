// Preloaded, it makes every disk answer as NFS does. With REMOTE_DISK=slow a sync takes long, and with lockless, locks
// fail as on Lustre without `flock`.

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

int statfs(const char* path, struct statfs* system) {
    const int result = (int)syscall(SYS_statfs, path, system);
    system->f_type = strstr(path, ".memtide") != NULL ? NFS_SUPER_MAGIC : system->f_type;
    return result;
}

int fdatasync(int descriptor) {
    usleep(strcmp(getenv("REMOTE_DISK"), "slow") == 0 ? 400000 : 0);
    return (int)syscall(SYS_fdatasync, descriptor);
}

int fcntl(int descriptor, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void* argument = va_arg(rest, void*);
    va_end(rest);
    if ((command == F_GETLK || command == F_SETLK) && strcmp(getenv("REMOTE_DISK"), "lockless") == 0) {
        errno = ENOSYS;
        return -1;
    }
    return (int)syscall(SYS_fcntl, descriptor, command, argument);
}

__attribute__((alias("fcntl"))) int fcntl64(int descriptor, int command, ...);
