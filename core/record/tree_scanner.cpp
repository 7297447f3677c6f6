#include "record/tree_scanner.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

namespace memtide::record {

std::vector<std::pair<Pid, system::ProcessStat>> TreeScanner::scan(const IsMember& is_member) {
    const std::vector<Pid> pids = proc_.pids();
    std::erase_if(strangers_, [&](Pid pid) { return !std::ranges::binary_search(pids, pid); });
    std::map<Pid, system::ProcessStat> undecided;
    for (const Pid pid : pids) {
        if (!is_member(pid) && !strangers_.contains(pid) && std::ranges::count(rules_.excluded, pid) == 0) {
            if (auto stat = proc_.stat(pid); stat && !stat->dead) {
                undecided.emplace(pid, std::move(*stat));
            }
        }
    }

    std::vector<std::pair<Pid, system::ProcessStat>> found;
    std::set<Pid> found_pids;
    const auto in_job = [&](Pid pid) { return is_member(pid) || found_pids.contains(pid); };
    const auto belongs = [&](const system::ProcessStat& stat) {
        if (rules_.supervisor) {
            return stat.parent == rules_.supervisor || in_job(stat.parent);
        }
        // Nothing reparents orphans to us after an attach. One that lost its parent between two scans can still be
        // known by its group or session. Older processes in those are the job's neighbours in a pipeline.
        return in_job(stat.parent) || (scanned_before_ && (in_job(stat.group) || in_job(stat.session)));
    };
    const auto is_memtide = [&](Pid pid) {
        return rules_.excludes_memtide && proc_.link(pid, "exe") == proc_.link(Pid{getpid()}, "exe");
    };
    // Pids wrap around, so a child can come before its parent.
    while (std::erase_if(undecided, [&](const auto& entry) {
               if (!belongs(entry.second) || is_memtide(entry.first)) {
                   return false;
               }
               found.emplace_back(entry);
               return found_pids.insert(entry.first).second;
           }) > 0) {
    }
    for (const auto& [pid, stat] : undecided) {
        strangers_.insert(pid);
    }
    scanned_before_ = true;
    return found;
}

}  // namespace memtide::record
