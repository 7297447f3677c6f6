#include "analysis/queries/loops.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "model/text.hpp"

namespace memtide::analysis {
namespace {

bool is_round(const LoopPlace& loop) {
    return !loop.unit.empty() && is_listed(loop.unit, "epoch trial fold episode");
}

/// A loop without a name inside a step is a part of that step.
bool refines(const Loop& inner, const Loop* outer) {
    return outer == nullptr || outer->unit != "step" || !inner.unit.empty();
}

double seconds_in(const Loop& loop, TimeRange range) {
    const Time overlap = std::min(range.to, loop.ended) - std::max(range.from, loop.started);
    return static_cast<double>(loop.running_ms) / 1000 * to_seconds(overlap) /
           to_seconds(std::max(loop.ended - loop.started, Time{1}));
}

}  // namespace

Loops::Loops(const store::CaptureReader& capture) : capture_(capture), loops_(capture.loops()) {
    // One worker's requests or tasks are no measure of what all of them do.
    for (const Image& image : loops_.empty() ? std::vector<Image>{} : capture.images()) {
        if (is_worker(image.role)) {
            std::erase_if(loops_, [&](const Loop& loop) { return loop.image == image.id; });
        }
    }
}

const Loop* Loops::parent_of(const Loop& loop) const {
    const auto key_of = [](const Loop& each) { return std::pair(each.image, each.number); };
    const auto found = std::ranges::lower_bound(loops_, std::pair(loop.image, loop.parent), {}, key_of);
    if (found == loops_.end() || key_of(*found) != std::pair(loop.image, loop.parent) || loop.parent >= loop.number) {
        return nullptr;
    }
    return found->is_counted ? &*found : parent_of(*found);
}

const Loop* Loops::longest_beneath(const Loop* parent, TimeRange range) const {
    const Loop* longest = nullptr;
    for (const Loop& loop : loops_) {
        if (loop.is_counted && seconds_in(loop, range) > (longest != nullptr ? seconds_in(*longest, range) : 0) &&
            parent_of(loop) == parent) {
            longest = &loop;
        }
    }
    return longest;
}

const Loop* Loops::steps_in(TimeRange range) const {
    const Loop* steps = longest_beneath(nullptr, range);
    // What runs inside a step, such as a validation now and then, has steps of its own but does not pace the job.
    while (steps != nullptr && steps->unit != "step") {
        const Loop* inner = longest_beneath(steps, range);
        if (inner == nullptr || 3 * seconds_in(*inner, range) < seconds_in(*steps, range)) {
            break;
        }
        steps = inner;
    }
    return steps;
}

const Loop* Loops::epochs_around(const Loop& steps) const {
    for (const Loop* loop = &steps; loop != nullptr; loop = parent_of(*loop)) {
        if (is_round(*loop)) {
            return loop;
        }
    }
    const Loop* parent = parent_of(steps);
    return parent != nullptr && parent->unit.empty() ? parent : nullptr;
}

const Loop* Loops::around(std::span<const Frame> stack, std::span<const ImageId> images) const {
    const auto rank_of = [&](const Loop& loop) {
        return std::tuple(loop.first_line, std::ranges::count(images, loop.image) > 0, loop.running_ms);
    };
    const Loop* chosen = nullptr;
    for (const Frame& frame : stack | std::views::reverse) {
        const Loop* innermost = nullptr;
        for (const Loop& loop : loops_) {
            if (loop.is_counted && lies_in(frame, loop) && refines(loop, chosen) && refines(loop, parent_of(loop)) &&
                (innermost == nullptr || rank_of(loop) > rank_of(*innermost))) {
                innermost = &loop;
            }
        }
        chosen = innermost != nullptr ? innermost : chosen;
    }
    return chosen;
}

double Loops::passes_before(const LoopCount& first, const Loop& loop, Time time) const {
    const auto count = static_cast<double>(first.count);
    const std::optional<LoopCount> second = capture_.counts_around(loop, first.time).second;
    if (!second) {
        return count;
    }
    // The start is a guess, halfway between two looks. A resumed loop's count includes passes from before either.
    const Time earliest = loop.started - std::max(first.time - loop.started, Time{});
    const double pace = static_cast<double>(second->count - first.count) / to_seconds(second->time - first.time);
    return std::max(0.0, count - pace * to_seconds(first.time - std::max(time, earliest)));
}

double Loops::passes_until(const Loop& loop, Time time) const {
    const auto [before, after] = capture_.counts_around(loop, time);
    if (!before) {
        return after ? passes_before(*after, loop, time) : 0;
    }
    const Time end = after ? after->time : loop.ended;
    const double along = to_seconds(time - before->time) / to_seconds(std::max(end - before->time, Time{1}));
    const auto begun = static_cast<double>(before->count);
    return std::lerp(begun, after ? static_cast<double>(after->count) : begun + 1, std::min(along, 1.0));
}

double Loops::passes_in(const Loop& loop, TimeRange range) const {
    double passes = 0;
    for (const Loop& each : loops_) {
        if (each.is_counted && each.image == loop.image && static_cast<const LoopPlace&>(each) == loop) {
            passes += passes_until(each, range.to) - passes_until(each, range.from);
        }
    }
    return passes;
}

std::string_view name_of_step(const LoopPlace& loop) {
    return loop.unit.empty() ? std::string_view("step") : loop.unit;
}

std::string_view name_of_epoch(const LoopPlace& loop) {
    return loop.unit.empty() ? std::string_view("round") : loop.unit;
}

bool are_same_steps(const std::optional<LoopPlace>& one, const std::optional<LoopPlace>& other) {
    return one && other ? one->function == other->function && one->unit == other->unit : !one && !other;
}

bool lies_in(const Frame& frame, const LoopPlace& loop) {
    return frame.line >= loop.first_line && (loop.last_line == 0 || frame.line <= loop.last_line) &&
           frame.function == loop.function && frame.file == loop.file;
}

}  // namespace memtide::analysis
