#include "system/ptrace/traced_thread.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "system/ptrace/system_call.hpp"

namespace memtide::system {
namespace {

/// With this option a stop that a dying tracer leaves behind is no valid signal. Without, it would be SIGTRAP.
constexpr long options = PTRACE_O_TRACESYSGOOD;
constexpr int system_call_stop = SIGTRAP | 0x80;

}  // namespace

TracedThread::TracedThread(Pid thread)
    : thread_(thread), failure_(ptrace(PTRACE_SEIZE, thread.value, nullptr, options) == 0 ? 0 : errno) {}

TracedThread::~TracedThread() {
    if (stopped_ && ptrace(PTRACE_DETACH, thread_.value, nullptr, long{signal_}) != 0) {
        // It has been killed. If that was by another thread's exec, the exec hangs until the tracer has reaped it.
        wait(std::chrono::steady_clock::now() + std::chrono::seconds(10));
    }
}

TracedThread::Stop TracedThread::interrupt(Deadline deadline) {
    ptrace(PTRACE_INTERRUPT, thread_.value, nullptr, nullptr);
    if (stopped_) {
        ptrace(PTRACE_CONT, thread_.value, nullptr, long{std::exchange(signal_, 0)});
    }
    const Stop stop = wait(deadline);
    if (stop != Stop::Suspended) {
        restart_failed_wait();
    }
    return stop;
}

void TracedThread::restart_failed_wait() const {
    auto now = registers();
    if (now && static_cast<std::int64_t>(now->rax) == -EINTR && SystemCall::of(*now).needs_restart_by_hand()) {
        // If a handler runs after all, the kernel turns this back into EINTR.
        now->rax = static_cast<std::uint64_t>(restart_unless_handled);
        set_registers(*now);
    }
}

TracedThread::Stop TracedThread::run(Deadline deadline) {
    ptrace(PTRACE_SYSCALL, thread_.value, nullptr, long{std::exchange(signal_, 0)});
    return wait(deadline);
}

TracedThread::Stop TracedThread::wait(Deadline deadline) {
    stopped_ = false;
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGCHLD);
    while (true) {
        int status = 0;
        const pid_t found = waitpid(thread_.value, &status, __WALL | WNOHANG);
        if (found != 0) {
            return found > 0 && WIFSTOPPED(status) ? classify(status) : Stop::Gone;
        }
        if (std::chrono::steady_clock::now() >= deadline) {
            return Stop::TimedOut;
        }
        constexpr timespec nap{.tv_nsec = 1'000'000};
        sigtimedwait(&news, nullptr, &nap);
    }
}

TracedThread::Stop TracedThread::classify(int status) {
    stopped_ = true;
    const int number = WSTOPSIG(status);
    if (status >> 16 == PTRACE_EVENT_STOP) {
        return number == SIGTRAP ? Stop::Interrupted : Stop::Suspended;
    }
    if (number == system_call_stop) {
        return Stop::SystemCall;
    }
    signal_ = number;
    siginfo_t cause{};
    ptrace(PTRACE_GETSIGINFO, thread_.value, nullptr, &cause);
    return cause.si_code > 0 && (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE)
               ? Stop::Fault
               : Stop::Signal;
}

std::optional<user_regs_struct> TracedThread::registers() const {
    user_regs_struct registers{};
    return ptrace(PTRACE_GETREGS, thread_.value, nullptr, &registers) == 0 ? std::optional(registers) : std::nullopt;
}

bool TracedThread::set_registers(const user_regs_struct& registers) const {
    return ptrace(PTRACE_SETREGS, thread_.value, nullptr, &registers) == 0;
}

std::vector<std::byte> TracedThread::vector_state() const {
    std::vector<std::byte> state(64 * kib);
    iovec part{state.data(), state.size()};
    state.resize(ptrace(PTRACE_GETREGSET, thread_.value, long{NT_X86_XSTATE}, &part) == 0 ? part.iov_len : 0);
    return state;
}

bool TracedThread::set_vector_state(std::vector<std::byte> state) const {
    iovec part{state.data(), state.size()};
    return ptrace(PTRACE_SETREGSET, thread_.value, long{NT_X86_XSTATE}, &part) == 0;
}

std::optional<std::uint64_t> TracedThread::blocked_signals() const {
    std::uint64_t mask = 0;
    return ptrace(PTRACE_GETSIGMASK, thread_.value, sizeof mask, &mask) == 0 ? std::optional(mask) : std::nullopt;
}

bool TracedThread::set_blocked_signals(std::uint64_t mask) const {
    return ptrace(PTRACE_SETSIGMASK, thread_.value, sizeof mask, &mask) == 0;
}

}  // namespace memtide::system
