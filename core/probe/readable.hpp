#pragma once

#include <cerrno>
#include <cstdint>

#include "probe/system_calls.hpp"

namespace memtide::probe {

/// The kernel reads the new mask before it rejects the invalid operation, so this changes nothing but errno.
inline bool is_readable(std::uintptr_t page) {
    return page != 0 && system_call(SYS_rt_sigprocmask, -1, page, nullptr, sizeof(std::uint64_t)) != 0 &&
           errno == EINVAL;
}

}  // namespace memtide::probe
