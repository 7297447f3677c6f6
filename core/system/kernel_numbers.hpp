#pragma once

#include <sys/syscall.h>

// The tarball is built with the headers of Linux 4.18, and also runs on kernels that have these calls.

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438
#endif
