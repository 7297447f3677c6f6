#include "analysis/queries/tally.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <map>
#include <utility>

#include "model/text.hpp"

namespace memtide::analysis {
namespace {

Time snapshot_before(const Scope& scope, Time time) {
    const auto after = std::ranges::upper_bound(scope.snapshots(), time, {}, &SnapshotInfo::time);
    if (after != scope.snapshots().begin()) {
        return std::prev(after)->time;
    }
    // A recording starts from nothing, while an import says nothing of what came before its first snapshot.
    return scope.run().is_imported() ? after->time : time;
}

/// In a long capture this is nearly half of a query's work, so another thread does it meanwhile.
std::future<store::StackAmounts> start_reading_allocated(const Scope& scope, TimeRange range) {
    auto other = range.length() > Time{} ? scope.capture().for_another_thread() : std::nullopt;
    // With both policies, it is deferred if no thread can be had.
    const auto policy = other ? std::launch::async | std::launch::deferred : std::launch::deferred;
    return std::async(policy, [&scope, range, other = std::move(other)] {
        return (other ? *other : scope.capture()).allocated_in(range, scope.images());
    });
}

std::vector<Tally> read_tallies(const Scope& scope, std::future<store::StackAmounts> reading_allocated,
                                TimeRange snapshots) {
    std::map<Time, store::StackAmounts> read;
    const auto live_at = [&](Time time) -> const store::StackAmounts& {
        const auto [entry, added] = read.try_emplace(time);
        if (added) {
            entry->second = scope.capture().live_at(time, scope.images());
        }
        return entry->second;
    };
    const auto peak = highest_point(points_in(scope.tracked(), snapshots));
    const auto& before = live_at(snapshots.from);
    const auto& after = live_at(snapshots.to);
    const auto& at_peak = peak ? live_at(peak->time) : after;
    const auto allocated = reading_allocated.get();

    std::vector<Tally> tallies(after.size());
    for (std::size_t stack = 0; stack < tallies.size(); ++stack) {
        tallies[stack] = {before[stack], after[stack], at_peak[stack], allocated[stack]};
    }
    return tallies;
}

void keep_mentions(const store::CaptureReader& capture, const std::string& text, StackTallies& all) {
    const std::vector<Frame> frames = capture.frames();
    const std::vector<std::string> sources = capture.frame_sources();
    std::vector<bool> mentions(frames.size());
    for (std::size_t index = 1; index < frames.size(); ++index) {
        const Frame& frame = frames[index];
        const std::string place = frame.file + ':' + std::to_string(frame.line);
        mentions[index] = mentions_text(frame.function, text) || mentions_text(place, text) ||
                          mentions_text(frame.library, text) || mentions_text(sources[index], text);
    }
    capture.for_each_path([&](StackId stack, std::span<const FrameId> path) {
        if (std::ranges::none_of(path, [&](FrameId frame) { return mentions[index_of(frame)]; })) {
            all.leave_out(index_of(stack));
        }
    });
}

void take_out_hidden(const store::CaptureReader& capture, const Suppressions& rules, StackTallies& all) {
    const std::vector<Frame> frames = capture.frames();
    const std::vector<std::string> sources = capture.frame_sources();
    std::vector<std::optional<bool>> hidden(frames.size());
    for (std::size_t stack = 1; stack < all.stacks.size(); ++stack) {
        const std::size_t site = index_of(all.stacks[stack].site);
        if (!hidden[site]) {
            hidden[site] = is_hidden(rules, frames[site], sources[site]);
        }
        if (*hidden[site]) {
            all.hidden += all.leave_out(stack);
        }
    }
}

}  // namespace

Tally& Tally::operator+=(const Tally& other) {
    before += other.before;
    after += other.after;
    peak += other.peak;
    allocated += other.allocated;
    return *this;
}

Bytes Tally::by(SortBy measure) const {
    return SiteSizes{{after.bytes}, {after.bytes - before.bytes}, {peak.bytes}, {allocated.bytes}}.by(measure);
}

SiteSizes Tally::sizes() const {
    const auto error_of = [](double variance) { return Bytes{std::llround(std::sqrt(std::max(0.0, variance)) * kib)}; };
    return {.live = {after.bytes},
            .growth = {after.bytes - before.bytes},
            .at_peak = {peak.bytes},
            .allocated = {allocated.bytes},
            .error = error_of(static_cast<double>(after.variance)),
            .growth_error = error_of(static_cast<double>(before.variance) + static_cast<double>(after.variance)),
            .blocks = after.blocks,
            .growth_blocks = after.blocks - before.blocks,
            .allocated_blocks = allocated.blocks};
}

StackTallies tally_stacks(const Scope& scope, const SiteQuery& query) {
    if (scope.tracked().empty()) {
        return {};
    }
    const SiteFilter& filter = query.filter;
    StackTallies all{{snapshot_before(scope, query.range.from), snapshot_before(scope, query.range.to)}};
    auto allocated = start_reading_allocated(scope, query.range);
    all.stacks = scope.capture().stacks();
    all.tallies = read_tallies(scope, std::move(allocated), all.snapshots);
    all.left_out.resize(all.stacks.size());
    for (std::size_t stack = 0; filter.category && stack < all.stacks.size(); ++stack) {
        if (category_of(all.stacks[stack].domain) != filter.category) {
            all.leave_out(stack);
        }
    }
    if (!filter.text.empty()) {
        keep_mentions(scope.capture(), filter.text, all);
    }
    if (!filter.hidden.empty()) {
        take_out_hidden(scope.capture(), filter.hidden, all);
    }
    return all;
}

}  // namespace memtide::analysis
