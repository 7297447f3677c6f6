#pragma once

#include <sys/syscall.h>

#include <cstddef>
#include <type_traits>

// Every system call of the probe's own is made here. They are raw, since libc's wrappers can be interposed and some
// are cancellation points. A seccomp filter that the job has added may kill it for any of them, and cannot be read,
// so from then on none is made.

namespace memtide::probe {

/// Like syscall(2), whatever filters there are.
long raw_system_call(long number, long first, long second, long third, long fourth, long fifth, long sixth);

long guarded_system_call(long number, long first = 0, long second = 0, long third = 0, long fourth = 0, long fifth = 0,
                         long sixth = 0);

/// Like syscall(2), but it fails with EPERM under a filter of the job's.
template <class... Arguments>
long system_call(long number, Arguments... arguments) {
    [[maybe_unused]] const auto word = []<class Value>(Value value) {
        if constexpr (std::is_pointer_v<Value> || std::is_null_pointer_v<Value>) {
            return reinterpret_cast<long>(value);
        } else {
            return static_cast<long>(value);
        }
    };
    return guarded_system_call(number, word(arguments)...);
}

/// The process has more filters than the job started with, or is just adding one.
bool is_filtered();

/// Call before a filter is added. Returns once no other thread is within a call of the probe's.
void expect_filter();
void withdraw_filter();

/// As wire::filters_variable counts them. It takes only the calls that the loader makes for any library.
long count_filters();
void set_filters_at_start(long count);
/// Finds a filter that no hook has seen, as one from a static launcher.
void look_for_filters();

}  // namespace memtide::probe
