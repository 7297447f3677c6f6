#include "record/process_tree.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "system/kernel_numbers.hpp"
#include "wire/rendezvous.hpp"

namespace memtide::record {
namespace {

/// The stack and the command line are read one after the other, so an exec in between pairs the old stack with the new
/// command. The change of stack that follows is then no second exec.
bool was_seen_within_exec(const Image& image, const std::string& command, Time now) {
    return !image.probed && now - image.started < std::chrono::milliseconds(100) &&
           (image.command.empty() || image.command == command);
}

}  // namespace

ProcessTree::ProcessTree(const Clock& clock, MessageSink& sink, TreeRules rules,
                         std::function<void()> take_introductions)
    : clock_(clock), sink_(sink), take_introductions_(std::move(take_introductions)), scanner_(std::move(rules)) {}

Member* ProcessTree::find(Pid pid) {
    const auto found = members_.find(pid);
    return found == members_.end() ? nullptr : &found->second;
}

void ProcessTree::add_root(Pid pid, const std::string& command) {
    const auto stat = proc_.stat(pid);
    take_introductions_();
    if (find(pid) == nullptr) {
        start_image(add_process(pid, {}), stat ? stat->stack_start : 0, command, Time{});
    }
}

const Image& ProcessTree::introduce(const Introduction& introduction) {
    if (find(introduction.pid) == nullptr && introduction.parent) {
        add_unseen_ancestor(*introduction.parent);
    }
    Member* known = find(introduction.pid);
    Member& member = known != nullptr ? *known : add_process(introduction.pid, introduction.parent);
    // In the middle of an exec, the start of the stack may not have its final value.
    const bool seen_once = member.image.name.empty() && member.image.command == introduction.command;
    const bool seen_loading = known != nullptr && !member.image.probed &&
                              (member.stack_start == introduction.stack_start || member.stack_start == 0 || seen_once);
    if (seen_loading) {
        member.stack_start = introduction.stack_start;
        member.image.command = introduction.command;
        read_rank(member);
    } else {
        start_image(member, introduction.stack_start, introduction.command, introduction.time);
    }
    member.image.probed = true;
    member.injected = introduction.late;
    if (!member.forked && !introduction.late) {
        member.program_started = introduction.time;
    }
    sink_.post(member.image);
    return member.image;
}

bool ProcessTree::add_unseen_ancestor(Pid pid) {
    if (members_.contains(pid)) {
        return true;
    }
    const auto stat = pid.value > 1 && !members_.empty() ? proc_.stat(pid) : std::nullopt;
    if (!stat || stat->dead || !add_unseen_ancestor(stat->parent)) {
        return false;
    }
    start_image(add_process(pid, stat->parent), stat->stack_start, proc_.command(pid), clock_.now());
    return true;
}

Member& ProcessTree::add_process(Pid pid, std::optional<Pid> parent) {
    Member& member = members_[pid];
    member.exit_signal = system::Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid.value, 0)));
    const auto stat = proc_.stat(pid);
    member.gone = !stat;
    member.image = {.pid = pid, .parent_pid = parent};
    if (stat) {
        member.image.parent_pid = parent.value_or(stat->parent);
        member.image.start_ticks = stat->start_ticks;
    }
    const Pid parent_pid = member.image.parent_pid.value_or(Pid{});
    if (const Member* alive = find(parent_pid)) {
        member.image.parent = alive->image.id;
    } else if (const auto* ended = std::ranges::find(recently_ended_, parent_pid, &std::pair<Pid, ImageId>::first);
               ended != recently_ended_.end()) {
        member.image.parent = ended->second;
    }
    ++process_count_;
    return member;
}

void ProcessTree::start_image(Member& member, std::uint64_t stack_start, std::string command, Time time) {
    Image& image = member.image;
    if (image.id) {
        time = std::max(time, image.started);
        image.ended = time;
        ended_.push_back(image);
    }
    const Member* parent = find(image.parent_pid.value_or(Pid{}));
    member.forked = !image.id && parent != nullptr && parent->stack_start == stack_start;
    member.injected = false;
    member.program_started = member.forked                    ? parent->program_started
                             : !image.id && image.start_ticks ? clock_.from_ticks(*image.start_ticks)
                                                              : time;
    member.stack_start = stack_start;
    member.stat.reset();
    const std::optional<int> inherited_rank = image.id || parent == nullptr ? image.rank : parent->image.rank;
    member.local_rank = image.id || parent == nullptr ? member.local_rank : parent->local_rank;
    image = {.id = ImageId{++last_image_.value},
             .pid = image.pid,
             .parent_pid = image.parent_pid,
             .parent = image.parent,
             .replaces = image.id,
             .exec_count = image.id ? image.exec_count + 1 : 0,
             .start_ticks = image.start_ticks,
             .command = std::move(command),
             .started = time,
             .rank = inherited_rank};
    if (!member.forked) {
        read_rank(member);
    }
    ++generation_;
    sink_.post(image);
}

void ProcessTree::read_rank(Member& member) {
    // There is none to read during an exec, or once the process has gone.
    if (const std::vector<std::string> environment = proc_.environment(member.image.pid); !environment.empty()) {
        member.image.rank = rank_in(environment);
        member.local_rank = local_rank_in(environment);
    }
    if (member.local_rank) {
        number_local_ranks(member);
    }
}

void ProcessTree::number_local_ranks(const Member& newest) {
    // Lightning's first process starts its own program again for each other rank, and sets its own variables where
    // /proc does not show them.
    if (Member* parent = find(newest.image.parent_pid.value_or(Pid{}));
        parent != nullptr && !parent->local_rank && !parent->image.rank && newest.local_rank->local > 0 &&
        proc_.link(parent->image.pid, "exe") == proc_.link(newest.image.pid, "exe")) {
        parent->local_rank = LocalRank{newest.local_rank->node, 0};
    }
    ranks_on_node_ = std::max(ranks_on_node_, newest.local_rank->local + 1);
    for (auto& [pid, member] : members_) {
        if (member.local_rank) {
            const int rank = member.local_rank->node * ranks_on_node_ + member.local_rank->local;
            if (std::exchange(member.image.rank, rank) != rank && member.image.id) {
                sink_.post(member.image);
            }
        }
    }
}

void ProcessTree::refresh() {
    if (const Time now = clock_.now(); scans_.is_due(now)) {
        const Time before = thread_cpu_time();
        discover();
        scans_.done(now, std::min<Time>((thread_cpu_time() - before) * 100, std::chrono::seconds(1)));
    }
    for (auto& [pid, member] : members_) {
        observe(member);
    }
    retire_the_gone();
}

void ProcessTree::discover() {
    const auto found = scanner_.scan([this](Pid pid) { return members_.contains(pid); });
    take_introductions_();
    const std::set<Pid> seen_before = std::exchange(maybe_vforked_, {});
    for (const auto& [pid, stat] : found) {
        if (members_.contains(pid)) {
            continue;
        }
        // Between vfork and exec a child shows all its parent's memory as its own. Let that moment pass.
        const Member* parent = find(stat.parent);
        const bool like_parent =
            parent != nullptr && (parent->stack_start == stat.stack_start || stat.stack_start == 0);
        if (scanned_before_ && (like_parent || maybe_vforked_.contains(stat.parent)) && !seen_before.contains(pid)) {
            maybe_vforked_.insert(pid);
            continue;
        }
        start_image(add_process(pid, stat.parent), stat.stack_start, proc_.command(pid), clock_.now());
    }
    scanned_before_ = true;
}

bool ProcessTree::shows_exec(const Member& member, const system::ProcessStat& stat) const {
    if (stat.stack_start != 0 && member.stack_start != 0) {
        return stat.stack_start != member.stack_start;
    }
    // Without permission to see the stack, a new name together with a new command line has to do.
    const bool renamed = !member.image.name.empty() && stat.name != member.image.name;
    const std::string command = renamed ? proc_.command(member.image.pid) : "";
    return !command.empty() && command != member.image.command;
}

void ProcessTree::observe(Member& member) {
    const Pid pid = member.image.pid;
    member.stat.reset();
    auto stat = proc_.stat(pid);
    if (!stat || stat->dead || stat->start_ticks != member.image.start_ticks) {
        member.gone = true;
        return;
    }
    if (shows_exec(member, *stat)) {
        const ImageId before = member.image.id;
        // A mapped ring means that this is the same image after all, or one that introduces itself.
        const bool has_ring = member.image.probed && proc_.maps_mention(pid, wire::ring_name);
        take_introductions_();
        if (member.image.id != before) {
            return;
        }
        if (has_ring) {
            member.stack_start = stat->stack_start;
            return;
        }
        std::string command = proc_.command(pid);
        if (was_seen_within_exec(member.image, command, clock_.now())) {
            member.stack_start = stat->stack_start;
            member.forked = false;
        } else {
            start_image(member, stat->stack_start, std::move(command), clock_.now());
        }
    }
    member.stack_start = member.stack_start != 0 ? member.stack_start : stat->stack_start;
    // While an exec is under way, the name is already the next image's.
    const bool renamed = stat->name != member.image.name && (stat->stack_start != 0 || member.image.name.empty());
    // One that was first seen in the middle of its exec had no command line yet.
    const std::string late_command = member.image.command.empty() ? proc_.command(pid) : "";
    if (renamed || !late_command.empty()) {
        member.image.name = stat->name;
        member.image.command += late_command;
        if (!late_command.empty()) {
            read_rank(member);
        }
        sink_.post(member.image);
    }
    member.stat = std::move(stat);
}

bool ProcessTree::signal_all(int number) const {
    bool all = true;
    for (const auto& [pid, member] : members_) {
        // By descriptor where there is one, since that cannot reach a stranger who has been given the pid.
        const long result = member.exit_signal
                                ? syscall(SYS_pidfd_send_signal, member.exit_signal.get(), number, nullptr, 0)
                                : kill(pid.value, number);
        all = all && (result == 0 || errno == ESRCH);
    }
    return all;
}

void ProcessTree::retire_the_gone() {
    if (std::ranges::none_of(members_, [](const auto& entry) { return entry.second.gone; })) {
        return;
    }
    take_introductions_();
    std::erase_if(members_, [&](auto& entry) {
        if (!entry.second.gone) {
            return false;
        }
        Image& image = ended_.emplace_back(entry.second.image);
        image.ended = clock_.now();
        recently_ended_[process_ends_++ % recently_ended_.size()] = {image.pid, image.id};
        ++generation_;
        return true;
    });
}

}  // namespace memtide::record
