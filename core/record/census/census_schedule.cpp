#include "record/census/census_schedule.hpp"

#include <algorithm>
#include <utility>

namespace memtide::record {
namespace {

using namespace std::chrono_literals;

constexpr Bytes noticeable_growth{3 * mib};
/// The lowest level in such a stretch is its floor.
constexpr Time window = 400ms;
/// An interpreter with its usual imports holds about half of this.
constexpr Bytes least_for_variables{20 * mib};

/// Waits are parts of how long the process has been growing, within bounds.
struct Policy {
    /// One part in so many of the time, and some in advance, since a short job has few chances.
    int share;
    Time advance;
    /// A walk is begun only while this much is left.
    Time reserve;
    Time first_walk;
    Time shortest_between_walks;
    Time longest_between_walks;
    int walks_per_period;
    Time shortest_between_watches{};
    int watches_per_period = 1;
};

/// The shares add up to less than a hundredth.
const Policy& policy_of(CensusKind kind) {
    static constexpr std::array<Policy, 4> policies{{{350, 1500ms, 400ms, 0s, 1s, 30min, 5, 300ms, 20},
                                                     {350, 2000ms, 400ms, 800ms, 2500ms, 30min, 1, 800ms, 8},
                                                     {400, 2500ms, 0s, 0s, 400ms, 1min, 20},
                                                     {2000, 1000ms, 0s, 2s, 2s, 4h, 2}}};
    return policies.at(static_cast<std::size_t>(kind));
}

}  // namespace

void CensusSchedule::Process::end_growth_period() {
    growing_since.reset();
    growth = {};
    for (const CensusKind kind : {CensusKind::UsersContainers, CensusKind::AllContainers}) {
        turn(kind) = {.asked = turn(kind).asked};
    }
}

std::vector<ImageId> CensusSchedule::observe(const std::vector<Reading>& readings, Time now, bool is_idle) {
    std::map<ImageId, Process> processes;
    std::vector<ImageId> stopped;
    for (const Reading& reading : readings) {
        auto known = processes_.extract(reading.image);
        Process& process = processes[reading.image] = known ? known.mapped() : Process{};
        follow_highs(process, reading.own_memory, now);
        if (reading.level > Bytes{} && follow_floor(process, reading.level, now, is_idle)) {
            stopped.push_back(reading.image);
        }
    }
    processes_ = std::move(processes);
    return stopped;
}

bool CensusSchedule::follow_floor(Process& process, Bytes level, Time now, bool is_idle) {
    process.window_end = process.lowest ? process.window_end : now + window;
    process.lowest = std::min(process.lowest.value_or(level), level);
    if (now < process.window_end) {
        return false;
    }
    const Bytes floor = *std::exchange(process.lowest, std::nullopt);
    process.baseline = std::min(process.baseline.value_or(floor), floor);
    if (floor - *process.baseline >= noticeable_growth) {
        process.growth += floor - *std::exchange(process.baseline, floor);
        process.growing_since = process.growing_since.value_or(now);
        process.first_grew = process.first_grew.value_or(now);
        process.grew = now;
        for (Turn& turn : process.turns) {
            turn.wants_walk = true;
        }
    } else if (process.growing_since && now - process.grew > std::max<Time>(15s, process.grew) && is_idle) {
        process.end_growth_period();
        return true;
    }
    return false;
}

void CensusSchedule::follow_highs(Process& process, Bytes own_memory, Time now) {
    const auto is_above = [&](Bytes level) { return (own_memory - level).count > std::max(2 * mib, level.count / 64); };
    process.own_memory = own_memory;
    if (own_memory < least_for_variables) {
        return;
    }
    if (is_above(process.last_step)) {
        process.last_step = own_memory;
        process.stepped = now;
        process.wants_settled_walk = true;
    }
    const bool has_settled = process.wants_settled_walk && now - process.stepped >= window;
    process.turn(CensusKind::Variables).wants_walk |= is_above(process.highest_walked) || has_settled;
}

void CensusSchedule::ask_for_all() {
    for (auto& [image, process] : processes_) {
        for (Turn& turn : process.turns) {
            turn.asked = true;
        }
    }
}

void CensusSchedule::ask_for_variables() {
    for (auto& [image, process] : processes_) {
        process.turn(CensusKind::Variables).asked = true;
    }
}

void CensusSchedule::hasten_variables() {
    for (auto& [image, process] : processes_) {
        process.turn(CensusKind::Variables).hastened = process.own_memory >= least_for_variables;
    }
}

bool CensusSchedule::has_requests() const {
    return std::ranges::any_of(processes_,
                               [](const auto& each) { return std::ranges::any_of(each.second.turns, &Turn::asked); });
}

Time CensusSchedule::time_left(CensusKind kind, Time now) const {
    return policy_of(kind).advance + now / policy_of(kind).share - spent_.at(static_cast<std::size_t>(kind));
}

/// One at a time, so that the budget is looked at in between.
const CensusSchedule::Process* CensusSchedule::next_to_walk(CensusKind kind, Time now) {
    const Policy& policy = policy_of(kind);
    const Process* chosen = nullptr;
    std::pair<bool, Bytes> highest;
    for (auto& [image, process] : processes_) {
        const Turn& turn = process.turn(kind);
        const bool is_native = kind == CensusKind::NativeBlocks;
        const Time age = now - (is_native ? process.first_grew : process.growing_since).value_or(now);
        // Without a change of its own, each process comes in turn.
        const std::pair urgency = kind == CensusKind::Variables
                                      ? std::pair(true, std::max(process.own_memory - process.highest_walked,
                                                                 Bytes{(now - turn.next_walk).count()}))
                                      : std::pair(!turn.has_walked, process.growth);
        if (turn.wants_walk && now >= turn.next_walk && (is_native || now >= process.not_before) &&
            age >= policy.first_walk && (chosen == nullptr || urgency > highest)) {
            chosen = &process;
            highest = urgency;
        }
    }
    // A slow rise can use up the advance, and the walk after its end is the one that explains the peak.
    const bool is_after_rise =
        kind == CensusKind::Variables && chosen != nullptr && now - chosen->stepped >= 5 * window;
    return time_left(kind, now) > (is_after_rise ? -policy.advance : policy.reserve) ? chosen : nullptr;
}

void CensusSchedule::plan_containers(CensusKind kind, Time now, std::vector<CensusOrder>& orders) {
    const Policy& policy = policy_of(kind);
    const Process* walker = next_to_walk(kind, now);
    for (auto& [image, process] : processes_) {
        Turn& turn = process.turn(kind);
        const Time period = now - process.growing_since.value_or(now);
        CensusOrder order{.image = image, .kind = kind, .asked = turn.asked};
        order.walk = std::exchange(turn.asked, false) || &process == walker;
        order.watch =
            turn.has_walked && time_left(kind, now) > Time{} && (now >= turn.next_watch || process.wants_blocks);
        if (!order.walk && (!process.has_been_read || (!order.watch && kind != CensusKind::UsersContainers))) {
            continue;
        }
        if (order.walk) {
            turn.wants_walk = false;
            turn.has_walked = true;
            turn.next_walk = now + std::clamp(period / policy.walks_per_period, policy.shortest_between_walks,
                                              policy.longest_between_walks);
            process.growing_since = process.growing_since.value_or(now);
            process.grew = now;
        }
        if (order.walk || order.watch) {
            turn.next_watch =
                now + std::clamp<Time>(period / policy.watches_per_period, policy.shortest_between_watches, 5min);
            order.with_blocks = std::exchange(process.wants_blocks, false) || order.walk;
        }
        process.has_been_read = true;
        orders.push_back(order);
    }
}

void CensusSchedule::plan_walks(CensusKind kind, Time now, std::vector<CensusOrder>& orders) {
    const Policy& policy = policy_of(kind);
    const Process* walker = next_to_walk(kind, now);
    for (auto& [image, process] : processes_) {
        Turn& turn = process.turn(kind);
        if (!std::exchange(turn.hastened, false) && !turn.asked && &process != walker) {
            continue;
        }
        orders.push_back({.image = image,
                          .kind = kind,
                          .walk = true,
                          .asked = std::exchange(turn.asked, false),
                          .with_blocks = true,
                          .growing_since = process.first_grew.value_or(Time{})});
        turn.wants_walk = false;
        // After a long rest, a new rise is followed as closely as the first.
        const Time since = (kind == CensusKind::Variables ? process.growing_since : process.first_grew).value_or(now);
        turn.next_walk = now + std::clamp((now - since) / policy.walks_per_period, policy.shortest_between_walks,
                                          policy.longest_between_walks);
        if (kind == CensusKind::Variables) {
            process.highest_walked = std::max(process.highest_walked, process.own_memory);
            process.wants_settled_walk = process.wants_settled_walk && now - process.stepped < window;
        }
    }
}

std::vector<CensusOrder> CensusSchedule::plan(Time now) {
    std::vector<CensusOrder> orders;
    // A high may not last, so its variables come first.
    plan_walks(CensusKind::Variables, now, orders);
    plan_containers(CensusKind::UsersContainers, now, orders);
    plan_containers(CensusKind::AllContainers, now, orders);
    plan_walks(CensusKind::NativeBlocks, now, orders);
    return orders;
}

void CensusSchedule::settle(const CensusOrder& order, CensusOutcome outcome, Time cost, Time now) {
    spent_.at(static_cast<std::size_t>(order.kind)) += cost;
    const auto entry = processes_.find(order.image);
    if (entry == processes_.end()) {
        return;
    }
    Process& process = entry->second;
    process.wants_blocks = process.wants_blocks || outcome == CensusOutcome::WantsBlocks;
    if (order.kind == CensusKind::Variables) {
        // Costly walks come less often, so that the advance lasts until the peak. One alone went through the libraries.
        const Time usual = std::min(cost, std::exchange(process.last_cost, cost));
        process.turn(order.kind).next_walk = std::max(process.turn(order.kind).next_walk, now + 8 * usual);
    }
    if (outcome == CensusOutcome::TooEarly && order.kind == CensusKind::Variables) {
        process.wants_settled_walk = true;
    } else if (outcome == CensusOutcome::TooEarly) {
        process.baseline.reset();
        process.first_grew.reset();
        process.turn(CensusKind::NativeBlocks).wants_walk = false;
        process.end_growth_period();
    } else if (outcome == CensusOutcome::NoPython || outcome == CensusOutcome::Denied) {
        // It may yet load one.
        process.has_been_read = false;
        process.end_growth_period();
        process.not_before = 2 * now;
    }
}

}  // namespace memtide::record
