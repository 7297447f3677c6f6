#include "record/inject/injections.hpp"

namespace memtide::record {
namespace {

using namespace std::chrono_literals;

/// A forked child connects by itself within this time, and a brief command is over.
constexpr Time newcomers_grace = 50ms;
constexpr Time between_rescans = 250ms;
constexpr Time longest_pause = 30s;
/// A busy process often takes a second try, which is not worth a notice.
constexpr int silent_failures = 4;

}  // namespace

const Member* Injections::member_of(ImageId image) const {
    const auto found = std::ranges::find(tree_.members(), image, [](const auto& each) { return each.second.image.id; });
    return found != tree_.members().end() ? &found->second : nullptr;
}

void Injections::advance(Time now) {
    follow_tree(now);
    if (const auto outcome = visiting_ ? injector_.receive() : std::nullopt) {
        take(*outcome, now);
    }
    if (!visiting_) {
        visit_next(now);
    }
    std::size_t injected = 0;
    std::size_t open = 0;
    for (const auto& [image, state] : states_) {
        injected += state.injected ? 1 : 0;
        open += state.at_start && !state.injected && !state.explained ? 1 : 0;
    }
    if (open == 0 && !std::exchange(settled_, true) && !states_.empty()) {
        notices_.note_first_round(injected, states_.size());
    }
}

void Injections::follow_tree(Time now) {
    std::map<ImageId, State> states;
    for (const auto& [pid, member] : tree_.members()) {
        const auto known = states_.find(member.image.id);
        State& state = states[member.image.id] =
            known != states_.end() ? known->second : State{started_ ? now + newcomers_grace : now, !started_};
        if (member.image.probed && !std::exchange(state.injected, true)) {
            state.due = loads_probe_itself_ && !state.visited ? Time::max() : now + between_rescans;
            if (member.injected) {
                notices_.note_injected(member.image, state.at_start, now);
            } else if (const auto parent = states_.find(member.image.parent); parent != states_.end()) {
                // Forked with its parent's hooks, it need not be stopped until it loads something itself.
                state.modules = parent->second.modules;
            }
        }
    }
    states_ = std::move(states);
    started_ = true;
}

void Injections::take(const Outcome& outcome, Time now) {
    const ImageId image = std::exchange(visiting_, {});
    const Member* member = member_of(image);
    if (member == nullptr) {
        return;
    }
    State& state = states_.at(image);
    state.last = outcome;
    if (outcome.obstacle == Obstacle::None) {
        state.failures = state.timed_waits = 0;
        state.modules = outcome.modules;
        state.due = now + between_rescans;
        return;
    }
    if (outcome.obstacle == Obstacle::TimedWait) {
        // Nothing has been stopped. The wait may end at any moment, and only then is there a chance.
        state.due = now;
        if (++state.timed_waits == silent_failures) {
            state.explained = true;
            notices_.note_obstacle(member->image, outcome);
        }
        return;
    }
    const bool was_touched = outcome.obstacle == Obstacle::NoSafePoint || outcome.obstacle == Obstacle::TimedOut;
    state.failures += was_touched ? 1 : 0;
    // The first tries come quickly, since a job that loads libraries or forks all the time is soon free again.
    const Time pause = was_touched ? std::min<Time>(10ms * (1 << std::min(state.failures, 12)), longest_pause) : 500ms;
    state.due = may_pass(outcome.obstacle) ? now + pause : Time::max();
    if (!was_touched || state.failures > silent_failures) {
        state.explained = true;
        notices_.note_obstacle(member->image, outcome);
    }
}

void Injections::visit_next(Time now) {
    const auto next = std::ranges::min_element(states_, {}, [](const auto& each) { return each.second.due; });
    if (next == states_.end() || next->second.due > now) {
        return;
    }
    const Member& member = *member_of(next->first);
    visiting_ = next->first;
    next->second.visited = true;
    injector_.send({.pid = member.image.pid,
                    .start_ticks = member.image.start_ticks.value_or(0),
                    .stack_start = member.stack_start,
                    .connected = member.image.probed,
                    .modules = next->second.modules});
}

void Injections::finish(Time now) {
    follow_tree(now);
    for (const auto& [image, state] : states_) {
        if (state.at_start && !state.injected && !state.explained && state.last.obstacle != Obstacle::None) {
            notices_.note_obstacle(member_of(image)->image, state.last);
        }
    }
}

}  // namespace memtide::record
