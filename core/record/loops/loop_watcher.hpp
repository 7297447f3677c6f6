#pragma once

#include <memory>

#include "record/background.hpp"
#include "record/process_tree.hpp"

namespace memtide::record {

/// Finds the loops, phases and roles of a job's Python processes, by looking at their frames several times a second.
/// A read can block in the kernel, so it has a thread of its own that is waited for only briefly.
class LoopWatcher {
public:
    LoopWatcher(const Clock& clock, MessageSink& sink, ProcessTree& tree, const std::string& own_packages);
    ~LoopWatcher();

    /// Tells the thread of new processes, and posts what it has found. Never waits.
    void advance();
    void finish();

private:
    struct WatchedProcess;
    struct Exchange;
    class Thread;

    MessageSink& sink_;
    ProcessTree& tree_;
    const Clock& clock_;
    std::shared_ptr<Exchange> exchange_;
    Background<bool> thread_;
    std::int64_t generation_ = -1;
};

}  // namespace memtide::record
