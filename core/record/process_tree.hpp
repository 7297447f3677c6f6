#pragma once

#include <map>

#include "model/rank.hpp"
#include "record/clock.hpp"
#include "record/messages.hpp"
#include "record/tree_scanner.hpp"
#include "system/descriptor.hpp"

namespace memtide::record {

/// A process that is alive, as its current image.
struct Member {
    Image image;
    /// A copy of its parent, whose pages it starts with.
    bool forked = false;
    /// Its probe connected when it had been running for a while.
    bool injected = false;
    std::uint64_t stack_start = 0;
    /// When it, or the ancestor that it is a copy of, began to load its code.
    Time program_started{};
    std::optional<LocalRank> local_rank;
    /// As of the last refresh, if that found this image running.
    std::optional<system::ProcessStat> stat;
    /// Readable once the process has exited. Empty on kernels without pidfd.
    system::Descriptor exit_signal;
    bool gone = false;
};

/// What a probe says of itself, with pids as the recorder sees them.
struct Introduction {
    Pid pid;
    std::optional<Pid> parent;
    std::uint64_t stack_start = 0;
    std::string command;
    Time time{};
    bool late = false;
};

/// Keeps track of which processes make up the job, and of each exec.
///
/// News comes both from probes and from /proc. A probe introduces its image before that image can fork, exec or exit,
/// so whatever /proc shows is acted on only after all waiting introductions have been taken in.
class ProcessTree {
public:
    ProcessTree(const Clock& clock, MessageSink& sink, TreeRules rules, std::function<void()> take_introductions);

    /// `command` is used if the process is over before it can be looked at.
    void add_root(Pid pid, const std::string& command);
    const Image& introduce(const Introduction& introduction);

    /// Finds new processes, execs and exits.
    void refresh();
    /// Ends the members that are marked as gone.
    void retire_the_gone();

    /// False if some member could not be signalled.
    bool signal_all(int number) const;

    /// Images that have ended since the last call. They are not posted: the caller settles their last moment.
    std::vector<Image> take_ended() { return std::exchange(ended_, {}); }

    std::map<Pid, Member>& members() { return members_; }
    Member* find(Pid pid);
    /// Changes whenever an image starts or ends.
    std::int64_t generation() const { return generation_; }
    std::size_t process_count() const { return process_count_; }

private:
    /// A parent without a probe may not have been scanned yet. False if it is not of the job.
    bool add_unseen_ancestor(Pid pid);
    Member& add_process(Pid pid, std::optional<Pid> parent);
    void start_image(Member& member, std::uint64_t stack_start, std::string command, Time time);
    void read_rank(Member& member);
    void number_local_ranks(const Member& newest);
    void discover();
    void observe(Member& member);
    bool shows_exec(const Member& member, const system::ProcessStat& stat) const;

    const Clock& clock_;
    MessageSink& sink_;
    std::function<void()> take_introductions_;
    system::Proc proc_;
    TreeScanner scanner_;
    Cadence scans_{Time{}, Time{}};
    std::map<Pid, Member> members_;
    /// So that a child whose parent was quick to exit is still placed under it.
    std::array<std::pair<Pid, ImageId>, 128> recently_ended_{};
    std::size_t process_ends_ = 0;
    std::set<Pid> maybe_vforked_;
    bool scanned_before_ = false;
    std::vector<Image> ended_;
    ImageId last_image_;
    std::int64_t generation_ = 0;
    std::size_t process_count_ = 0;
    int ranks_on_node_ = 0;
};

}  // namespace memtide::record
