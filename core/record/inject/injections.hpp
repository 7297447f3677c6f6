#pragma once

#include "record/inject/injection_notices.hpp"
#include "record/inject/injector_process.hpp"
#include "record/process_tree.hpp"

namespace memtide::record {

/// Decides which process of the tree the injector visits next: new ones, those that could not be had before, and in
/// turn those that may have loaded libraries.
class Injections {
public:
    /// A process that has the probe before its first visit is never visited if it `loads_probe_itself`.
    Injections(InjectorProcess& injector, ProcessTree& tree, MessageSink& sink, InjectionNotices::Tell tell,
               bool loads_probe_itself)
        : injector_(injector), tree_(tree), notices_(sink, std::move(tell)), loads_probe_itself_(loads_probe_itself) {}

    /// Never waits. The first call takes the tree as it is for what was there at the start.
    void advance(Time now);
    /// Readable when advance() has news. Negative while there can be none.
    int descriptor() const { return visiting_ ? injector_.descriptor() : -1; }
    /// Each process that was there at the start has the probe, or the user has been told why not.
    bool is_settled() const { return settled_; }
    /// Also explains those who were still being tried.
    void finish(Time now);

private:
    struct State {
        Time due{};
        bool at_start = false;
        /// Seen to be connected.
        bool injected = false;
        bool explained = false;
        bool visited = false;
        int failures = 0;
        int timed_waits = 0;
        Outcome last;
        std::uint64_t modules = 0;
    };

    void follow_tree(Time now);
    void take(const Outcome& outcome, Time now);
    void visit_next(Time now);
    const Member* member_of(ImageId image) const;

    InjectorProcess& injector_;
    ProcessTree& tree_;
    InjectionNotices notices_;
    bool loads_probe_itself_;
    std::map<ImageId, State> states_;
    ImageId visiting_;
    bool started_ = false;
    bool settled_ = false;
};

}  // namespace memtide::record
