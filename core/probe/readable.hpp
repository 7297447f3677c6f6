#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

namespace memtide::probe {

/// The kernel reads the new mask before it rejects the invalid operation, so this changes nothing but errno.
inline bool is_readable(std::uintptr_t page) {
    return page != 0 && syscall(SYS_rt_sigprocmask, -1, page, nullptr, sizeof(std::uint64_t)) != 0 && errno == EINVAL;
}

}  // namespace memtide::probe
