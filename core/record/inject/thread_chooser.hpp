#pragma once

#include <map>

#include "system/system_call.hpp"

namespace memtide::record {

/// Picks the thread of a process that will notice least of being stopped. Nothing is stopped to find out.
class ThreadChooser {
public:
    explicit ThreadChooser(Pid process) : process_(process) {}

    /// A sleeping thread is offered once for each of its waits, and a running one any number of times.
    std::optional<Pid> next(bool may_prolong_wait);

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
};

}  // namespace memtide::record
