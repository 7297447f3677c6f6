#pragma once

#include <map>

#include "system/ptrace/system_call.hpp"

namespace memtide::record {

/// Picks the thread of a process that will notice least of being stopped. Nothing is stopped to find out.
class ThreadChooser {
public:
    explicit ThreadChooser(Pid process) : process_(process) {}

    /// A sleeping thread is offered once for each of its waits, and a running one any number of times.
    /// One whose timeout would begin anew is offered only as that wait begins.
    std::optional<Pid> next();
    bool only_found_timed_waits() const { return found_timed_wait_ && !has_offered_; }

private:
    struct Seen {
        std::optional<system::SystemCall> offered_in;
        /// Its count of sleeps, and when that was read.
        std::optional<std::int64_t> sleeps;
        std::chrono::steady_clock::time_point looked;
    };

    bool has_just_begun_to_wait(Pid thread);

    Pid process_;
    system::Proc proc_;
    std::map<Pid, Seen> seen_;
    std::size_t turn_ = 0;
    bool found_timed_wait_ = false;
    bool has_offered_ = false;
};

}  // namespace memtide::record
