#pragma once

#include <functional>

#include "system/proc/remote_memory.hpp"
#include "system/ptrace/traced_thread.hpp"

namespace memtide::system {

/// Calls functions on an interrupted thread of another process, and then puts it back exactly as it was.
///
/// Each call returns into a signal frame that holds the thread's own state. So a thread that is let go in the middle,
/// because time has run out or this process has been killed, finishes the call and finds its way back by itself.
class BorrowedThread {
public:
    struct Call {
        std::uint64_t function = 0;
        std::uint64_t first = 0;
        std::uint64_t second = 0;
        /// What a thread that is let go has to call afterwards, without arguments.
        std::uint64_t clean_up = 0;
        /// Asked if the call's first system call is to wait for the lock at this address. True ends the call there.
        std::function<bool(std::uint64_t)> gives_up;
    };
    enum class Ending { Returned, GaveUp, Faulted, LetGo };

    /// `restorer` is code that calls rt_sigreturn. `room` bytes of the stack are set aside for arguments.
    BorrowedThread(TracedThread& thread, const RemoteMemory& memory, std::uint64_t restorer, std::size_t room);
    BorrowedThread(const BorrowedThread&) = delete;
    BorrowedThread& operator=(const BorrowedThread&) = delete;
    ~BorrowedThread();

    /// False if its state could not be saved, or once it has been let go.
    explicit operator bool() const { return held_; }
    std::uint64_t room() const { return room_; }

    Ending call(const Call& call, Deadline deadline);
    /// The errno of the last system call that failed, or 0.
    int last_error() const { return last_error_; }

private:
    user_regs_struct about_to_run(std::uint64_t code, std::uint64_t stack) const;
    Ending follow(const Call& call, std::uint64_t frame, Deadline deadline);

    TracedThread& thread_;
    const RemoteMemory& memory_;
    std::uint64_t restorer_;
    user_regs_struct registers_{};
    std::vector<std::byte> vector_state_;
    std::uint64_t blocked_signals_ = 0;
    std::uint64_t room_ = 0;
    std::uint64_t home_frame_ = 0;
    bool held_ = false;
    bool diverted_ = false;
    int last_error_ = 0;
};

}  // namespace memtide::system
