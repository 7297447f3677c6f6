#include "record/inject/thread_chooser.hpp"

#include <sys/syscall.h>

#include <algorithm>

#include "system/proc/kernel_text.hpp"

namespace memtide::record {

std::optional<Pid> ThreadChooser::next() {
    using Interruption = system::SystemCall::Interruption;
    std::vector<Pid> running;
    using Sleeper = std::pair<Pid, system::SystemCall>;
    std::optional<Sleeper> resumed;
    const auto offer = [&](const Sleeper& sleeper) {
        seen_[sleeper.first].offered_in = sleeper.second;
        has_offered_ = true;
        return sleeper.first;
    };
    std::vector<int> ids = system::numbered_entries(proc_.path(process_, "task")).value_or(std::vector<int>{});
    // The main thread comes last: it is the likeliest to do the work, and to be waiting for a signal.
    std::ranges::reverse(ids);
    for (const int id : ids) {
        const Pid thread{id};
        const auto call = system::sleeping_call(proc_, thread);
        if (!call) {
            running.push_back(thread);
            continue;
        }
        if (call->interruption() == Interruption::Noticed || seen_[thread].offered_in == call) {
            continue;
        }
        if (call->number == SYS_restart_syscall) {
            // If it had to be let go, this wait could not be made again, and would end early.
            resumed = {thread, *call};
        } else if ((call->interruption() == Interruption::Unnoticed &&
                    !system::waits_on_socket_with_timeout(process_, *call)) ||
                   has_just_begun_to_wait(thread)) {
            return offer({thread, *call});
        } else {
            found_timed_wait_ = true;
        }
    }
    if (resumed) {
        return offer(*resumed);
    }
    has_offered_ = has_offered_ || !running.empty();
    return running.empty() ? std::nullopt : std::optional(running[turn_++ % running.size()]);
}

bool ThreadChooser::has_just_begun_to_wait(Pid thread) {
    constexpr auto unnoticeable = std::chrono::milliseconds(20);
    Seen& seen = seen_[thread];
    const auto now = std::chrono::steady_clock::now();
    const auto sleeps =
        system::field(system::read_text(proc_.path(thread, "status")).value_or(""), "voluntary_ctxt_switches");
    const bool fresh = seen.sleeps && sleeps != seen.sleeps && now - seen.looked < unnoticeable;
    seen.sleeps = sleeps;
    seen.looked = now;
    return fresh;
}

}  // namespace memtide::record
