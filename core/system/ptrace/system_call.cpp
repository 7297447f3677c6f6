#include "system/ptrace/system_call.hpp"

#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "system/descriptor.hpp"
#include "system/kernel_numbers.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::system {

SystemCall SystemCall::of(const user_regs_struct& registers) {
    return {static_cast<std::int64_t>(registers.orig_rax),
            {registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9}};
}

SystemCall::Interruption SystemCall::interruption() const {
    using enum Interruption;
    switch (number) {
        case SYS_read:
        case SYS_readv:
        case SYS_accept:
        case SYS_accept4:
        case SYS_poll:
        case SYS_ppoll:
        case SYS_select:
        case SYS_pselect6:
        case SYS_nanosleep:
        case SYS_clock_nanosleep:
        case SYS_restart_syscall:
        case SYS_wait4:
        case SYS_waitid:
        case SYS_pause:
        case SYS_rt_sigsuspend:
        case SYS_futex:
        case SYS_flock:
        case SYS_msgrcv:
        case SYS_mq_timedreceive:
        case SYS_semop:
            return Unnoticed;
        case SYS_recvfrom:
        case SYS_recvmsg:
            return (arguments[number == SYS_recvfrom ? 3 : 2] & MSG_WAITALL) != 0 ? Noticed : Unnoticed;
        case SYS_epoll_wait:
        case SYS_epoll_pwait:
            return static_cast<int>(arguments[3]) < 0 ? Unnoticed : Prolongs;
        case SYS_epoll_pwait2:
        case SYS_semtimedop:
            return arguments[3] == 0 ? Unnoticed : Prolongs;
        case SYS_rt_sigtimedwait:
            return arguments[2] == 0 ? Unnoticed : Prolongs;
        default:
            return Noticed;
    }
}

bool SystemCall::needs_restart_by_hand() const {
    // As signal(7) lists them. Those on sockets fail only if the socket has a timeout.
    switch (number) {
        case SYS_write:
        case SYS_writev:
        case SYS_sendto:
        case SYS_sendmsg:
        case SYS_recvfrom:
        case SYS_recvmsg:
        case SYS_recvmmsg:
        case SYS_connect:
        case SYS_io_getevents:
        case SYS_io_uring_enter:
            return true;
        default:
            return interruption() != Interruption::Noticed;
    }
}

bool SystemCall::waits_for_lock() const {
    return number == SYS_futex && (static_cast<int>(arguments[1]) & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET &&
           (static_cast<int>(arguments[1]) & FUTEX_CMD_MASK) != FUTEX_WAKE;
}

std::optional<SystemCall> sleeping_call(const Proc& proc, Pid thread) {
    const std::string text = read_text(proc.path(thread, "syscall")).value_or("");
    const auto number = leading_number(text);
    if (!number) {
        return std::nullopt;
    }
    SystemCall call{*number};
    const auto words = split(text, ' ');
    for (std::size_t index = 0; index < call.arguments.size() && index + 1 < words.size(); ++index) {
        call.arguments[index] = std::strtoull(std::string(words[index + 1]).c_str(), nullptr, 16);
    }
    return call;
}

bool waits_on_socket_with_timeout(Pid process, const SystemCall& call) {
    constexpr std::array receiving{SYS_read, SYS_readv, SYS_accept, SYS_accept4, SYS_recvfrom, SYS_recvmsg};
    const std::string name = "fd/" + std::to_string(static_cast<int>(call.arguments[0]));
    if (std::ranges::count(receiving, call.number) == 0 || !Proc().link(process, name.c_str()).starts_with("socket:")) {
        return false;
    }
    const Descriptor target(static_cast<int>(syscall(SYS_pidfd_open, process.value, 0)));
    const Descriptor socket(static_cast<int>(syscall(SYS_pidfd_getfd, target.get(), call.arguments[0], 0)));
    timeval timeout{};
    socklen_t size = sizeof timeout;
    return getsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, &size) == 0 &&
           (timeout.tv_sec != 0 || timeout.tv_usec != 0);
}

bool will_restart(const user_regs_struct& registers) {
    const auto result = static_cast<std::int64_t>(registers.rax);
    return static_cast<std::int64_t>(registers.orig_rax) >= 0 && result <= -512 && result >= -516 && result != -515;
}

}  // namespace memtide::system
