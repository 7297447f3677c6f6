#include "system/ptrace/borrowed_thread.hpp"

#include <sys/syscall.h>

#include <csignal>
#include <utility>

#include "system/ptrace/signal_frame.hpp"
#include "system/ptrace/system_call.hpp"

namespace memtide::system {
namespace {

using Stop = TracedThread::Stop;

constexpr std::uint64_t red_zone = 128;
constexpr std::uint64_t direction_flag = 0x400;
constexpr std::uint64_t system_call_length = 2;

constexpr std::uint64_t bit_of(int signal) {
    return std::uint64_t{1} << static_cast<unsigned>(signal - 1);
}

/// The job's handlers must not run on top of a call. A fault that is blocked would reset its handler.
constexpr std::uint64_t blocked_in_calls =
    ~(bit_of(SIGSEGV) | bit_of(SIGBUS) | bit_of(SIGILL) | bit_of(SIGFPE) | bit_of(SIGSYS));

/// rt_sigreturn restarts nothing, so a thread that returns by itself has to make its interrupted call anew.
user_regs_struct with_call_rewound(user_regs_struct registers) {
    if (will_restart(registers)) {
        registers.rax = registers.orig_rax;
        registers.rip -= system_call_length;
    }
    return registers;
}

}  // namespace

BorrowedThread::BorrowedThread(TracedThread& thread, const RemoteMemory& memory, std::uint64_t restorer,
                               std::size_t room)
    : thread_(thread), memory_(memory), restorer_(restorer), vector_state_(thread.vector_state()) {
    const auto registers = thread.registers();
    const auto blocked = thread.blocked_signals();
    if (!registers || !blocked || vector_state_.empty()) {
        return;
    }
    registers_ = *registers;
    blocked_signals_ = *blocked;
    room_ = (registers_.rsp - red_zone - room) / 16 * 16;
    const SignalFrame home =
        make_signal_frame(room_, restorer, with_call_rewound(registers_), blocked_signals_, vector_state_);
    home_frame_ = home.address;
    held_ = memory.write_bytes(home.address, home.bytes);
}

BorrowedThread::~BorrowedThread() {
    if (!held_ || !diverted_) {
        return;
    }
    // The frame would do, but rt_sigreturn forgets what is left of a timeout. At a stop like the first one, the kernel
    // itself decides between going on with the call and failing it for a signal that has come meanwhile.
    thread_.set_registers(about_to_run(restorer_, home_frame_ + 8));
    const Stop stop = thread_.interrupt(std::chrono::steady_clock::now() + std::chrono::seconds(5));
    if (stop != Stop::Gone && stop != Stop::TimedOut && thread_.set_vector_state(vector_state_) &&
        thread_.set_blocked_signals(blocked_signals_)) {
        thread_.set_registers(registers_);
    }
}

user_regs_struct BorrowedThread::about_to_run(std::uint64_t code, std::uint64_t stack) const {
    user_regs_struct registers = registers_;
    registers.rip = code;
    registers.rsp = stack;
    registers.eflags &= ~direction_flag;
    // Replaces the system call that it may be entering. Some seccomp filters kill for a number of -1.
    registers.orig_rax = SYS_getpid;
    registers.rax = 0;
    return registers;
}

BorrowedThread::Ending BorrowedThread::call(const Call& call, Deadline deadline) {
    std::uint64_t frame = home_frame_;
    if (held_ && call.clean_up != 0) {
        const SignalFrame detour = make_signal_frame(home_frame_, restorer_, about_to_run(call.clean_up, home_frame_),
                                                     blocked_signals_ | blocked_in_calls, {});
        frame = detour.address;
        if (!memory_.write_bytes(frame, detour.bytes)) {
            return Ending::GaveUp;
        }
    }
    user_regs_struct start = about_to_run(call.function, frame);
    start.rdi = call.first;
    start.rsi = call.second;
    // In this order: from the first change on, the frame undoes them all.
    diverted_ = true;
    held_ = held_ && thread_.set_registers(start) && thread_.set_blocked_signals(blocked_signals_ | blocked_in_calls);
    const Ending ending = held_ ? follow(call, frame, deadline) : Ending::LetGo;
    held_ = ending != Ending::LetGo;
    return ending;
}

BorrowedThread::Ending BorrowedThread::follow(const Call& call, std::uint64_t frame, Deadline deadline) {
    for (bool first = true;;) {
        const Stop stop = thread_.run(deadline);
        const auto now = stop != Stop::TimedOut && stop != Stop::Gone ? thread_.registers() : std::nullopt;
        if (!now) {
            return Ending::LetGo;
        }
        if (stop == Stop::Fault) {
            thread_.discard_signal();
            return Ending::Faulted;
        }
        if (stop != Stop::SystemCall) {
            continue;
        }
        const SystemCall made = SystemCall::of(*now);
        if (const auto result = static_cast<std::int64_t>(now->rax); result != -ENOSYS) {
            last_error_ =
                result < 0 && result > -512 && made.number != SYS_futex ? static_cast<int>(-result) : last_error_;
        } else if (made.number == SYS_rt_sigreturn && now->rsp == frame + 8) {
            return Ending::Returned;
        } else if (std::exchange(first, false) && made.waits_for_lock() && call.gives_up &&
                   call.gives_up(made.arguments[0])) {
            return Ending::GaveUp;
        }
    }
}

}  // namespace memtide::system
