#include "probe/hooks/filters.hpp"

#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "probe/next_definition.hpp"
#include "probe/system_calls.hpp"

// libseccomp and its like add a filter through one of these two. Any other call ends in a jump, since it may be one
// that returns twice or on another stack.

namespace memtide::probe {
namespace {

constinit NextFunction<decltype(raw_system_call)> next_syscall{"syscall"};
constinit NextFunction<int(int, long, long, long, long)> next_prctl{"prctl"};

long forward_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
    auto* next = next_syscall.if_known();
    return (next != nullptr ? next : raw_system_call)(number, first, second, third, fourth, fifth, sixth);
}

int forward_prctl(int option, long first, long second, long third, long fourth) {
    auto* next = next_prctl.if_known();
    return next != nullptr ? next(option, first, second, third, fourth)
                           : static_cast<int>(raw_system_call(SYS_prctl, option, first, second, third, fourth, 0));
}

/// Libraries also make such calls with bad arguments, to learn what the kernel has.
template <class Forward>
[[gnu::noinline]] auto adding_filter(Forward forward) {
    expect_filter();
    const auto result = forward();
    if (result < 0) {
        withdraw_filter();
    }
    return result;
}

}  // namespace

void prepare_filter_hooks() {
    next_syscall.get();
    next_prctl.get();
}

// libc declares both with variable arguments, which on x86-64 are passed as these are.
MEMTIDE_HOOK long hook_syscall(long, long, long, long, long, long, long) noexcept asm("syscall");
MEMTIDE_HOOK int hook_prctl(int, long, long, long, long) noexcept asm("prctl");

long hook_syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) noexcept {
    const auto operation = static_cast<unsigned>(first);
    if ((number == SYS_seccomp && operation <= SECCOMP_SET_MODE_FILTER) ||
        (number == SYS_prctl && operation == PR_SET_SECCOMP)) [[unlikely]] {
        return adding_filter([=] { return forward_syscall(number, first, second, third, fourth, fifth, 0); });
    }
    return forward_syscall(number, first, second, third, fourth, fifth, sixth);
}

int hook_prctl(int option, long first, long second, long third, long fourth) noexcept {
    if (option == PR_SET_SECCOMP) [[unlikely]] {
        return adding_filter([=] { return forward_prctl(option, first, second, third, fourth); });
    }
    return forward_prctl(option, first, second, third, fourth);
}

}  // namespace memtide::probe
