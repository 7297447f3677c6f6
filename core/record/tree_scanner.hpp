#pragma once

#include <functional>
#include <set>

#include "system/proc/proc.hpp"

namespace memtide::record {

struct TreeRules {
    /// The subreaper, whose children belong to the job. Empty after an attach.
    Pid supervisor;
    /// memtide's own processes.
    std::vector<Pid> excluded;
    /// A job that records itself also runs memtide's commands, to read its capture.
    bool excludes_memtide = false;
};

/// Finds the job's processes by looking at each pid on the machine once. Unlike /proc/PID/task/TID/children, that
/// works on every kernel and costs nothing per thread.
class TreeScanner {
public:
    using IsMember = std::function<bool(Pid)>;

    explicit TreeScanner(TreeRules rules) : rules_(std::move(rules)) {}

    /// The processes that should be members and are not, parents first.
    std::vector<std::pair<Pid, system::ProcessStat>> scan(const IsMember& is_member);

private:
    TreeRules rules_;
    system::Proc proc_;
    std::set<Pid> strangers_;
    bool scanned_before_ = false;
};

}  // namespace memtide::record
