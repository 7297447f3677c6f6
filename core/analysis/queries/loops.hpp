#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// The loops that were found in a capture, and which of them are its steps and its epochs.
class Loops {
public:
    explicit Loops(const store::CaptureReader& capture);

    /// Also those that could not be counted.
    const std::vector<Loop>& all() const { return loops_; }

    /// The loop that paces the job in the range. Null if none was counted.
    const Loop* steps_in(TimeRange range) const;
    /// The loop whose passes are the rounds of `steps`: one around it, or itself if it is called an epoch or the like.
    const Loop* epochs_around(const Loop& steps) const;
    /// The loop whose passes are steps for an allocation with this stack, which is innermost first. One of `images` is
    /// preferred to the same loop in another process.
    const Loop* around(std::span<const Frame> stack, std::span<const ImageId> images) const;
    /// The nearest counted loop that it ran inside.
    const Loop* parent_of(const Loop& loop) const;

    /// Through all its runs, from wherever it was called.
    double passes_in(const Loop& loop, TimeRange range) const;

private:
    const Loop* longest_beneath(const Loop* parent, TimeRange range) const;
    double passes_until(const Loop& loop, Time time) const;
    /// At a time before its first count, going back at the pace that it had then.
    double passes_before(const LoopCount& first, const Loop& loop, Time time) const;

    const store::CaptureReader& capture_;
    std::vector<Loop> loops_;
};

/// What one pass is called, where the loop stands for steps or for epochs.
std::string_view name_of_step(const LoopPlace& loop);
std::string_view name_of_epoch(const LoopPlace& loop);

/// Whether two runs count the same thing. Nothing stands for steps that the user gave. Lines may have moved.
bool are_same_steps(const std::optional<LoopPlace>& one, const std::optional<LoopPlace>& other);
bool lies_in(const Frame& frame, const LoopPlace& loop);

}  // namespace memtide::analysis
