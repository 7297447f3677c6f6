#include "analysis/sites.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "analysis/describe.hpp"

namespace memtide::analysis {
namespace {

/// Sizes that still add up: the error is kept as a variance.
struct Tally {
    Amount before, after, peak, allocated;

    Tally& operator+=(const Tally& other) {
        before += other.before;
        after += other.after;
        peak += other.peak;
        allocated += other.allocated;
        return *this;
    }

    bool operator==(const Tally&) const = default;

    /// The measure asked for, then what breaks ties.
    std::pair<Bytes, Bytes> rank(SortBy sort) const { return {sizes_but_error().by(sort), Bytes{after.bytes}}; }

    SiteSizes sizes_but_error() const {
        return {.live = {after.bytes},
                .growth = {after.bytes - before.bytes},
                .at_peak = {peak.bytes},
                .allocated = {allocated.bytes},
                .blocks = after.blocks,
                .growth_blocks = after.blocks - before.blocks,
                .allocated_blocks = allocated.blocks};
    }

    SiteSizes sizes() const {
        SiteSizes result = sizes_but_error();
        const auto error_of = [](double variance) {
            return Bytes{std::llround(std::sqrt(std::max(0.0, variance)) * kib)};
        };
        result.error = error_of(static_cast<double>(after.variance));
        result.growth_error = error_of(static_cast<double>(before.variance) + static_cast<double>(after.variance));
        return result;
    }
};

struct Group {
    Tally tally;
    StackId heaviest;
    std::pair<Bytes, Bytes> heaviest_rank;
};

/// Gives equal numbers to the stacks that belong in one row.
class Grouper {
public:
    Grouper(const store::CaptureReader& capture, GroupBy group_by)
        : capture_(capture), group_by_(group_by), frames_(capture.frame_keys()) {}

    std::uint64_t key(StackId id, const store::StackInfo& stack) {
        const store::FrameKey& site = frames_[static_cast<std::size_t>(stack.site.value)];
        // Names of all kinds share one range of ids, so a file is never mistaken for a library.
        const NameId unit = site.file ? site.file : site.library;
        switch (group_by_) {
            case GroupBy::Line:
                return site.line > 0 ? pair(unit.value, -site.line) : pair(unit.value, site.function.value);
            case GroupBy::Function:
                return pair(unit.value, site.function.value);
            case GroupBy::File:
                return pair(unit.value, 0);
            case GroupBy::Library:
                return library_key(stack.owner);
            case GroupBy::Stack:
                break;
        }
        return pair(id.value, 0);
    }

    Frame place(const store::StackInfo& stack) const {
        if (group_by_ == GroupBy::Library) {
            const Frame owner = capture_.frame(stack.owner);
            return {.library = library_of(owner), .language = owner.language, .origin = owner.origin};
        }
        Frame site = capture_.frame(stack.site);
        if (group_by_ == GroupBy::Function || group_by_ == GroupBy::File) {
            site.line = 0;
        }
        if (group_by_ == GroupBy::File) {
            site.function.clear();
        }
        return site;
    }

private:
    static std::uint64_t pair(std::int32_t high, std::int32_t low) {
        return std::uint64_t{static_cast<std::uint32_t>(high)} << 32U | static_cast<std::uint32_t>(low);
    }

    std::uint64_t library_key(FrameId owner) {
        const store::FrameKey& frame = frames_[static_cast<std::size_t>(owner.value)];
        const auto [entry, added] = library_keys_.try_emplace(frame.library ? frame.library : frame.file);
        if (added) {
            entry->second = libraries_.try_emplace(library_of(capture_.frame(owner)), libraries_.size()).first->second;
        }
        return entry->second;
    }

    const store::CaptureReader& capture_;
    GroupBy group_by_;
    std::vector<store::FrameKey> frames_;
    std::unordered_map<NameId, std::uint64_t> library_keys_;
    std::map<std::string, std::uint64_t> libraries_;
};

/// Indexed by stack id.
std::vector<Tally> tally_stacks(const Scope& scope, TimeRange range, TimeRange snapshots) {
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
    const auto allocated = scope.capture().allocated_in(range, scope.images());

    std::vector<Tally> tallies(after.size());
    for (std::size_t stack = 0; stack < tallies.size(); ++stack) {
        tallies[stack] = {before[stack], after[stack], at_peak[stack], allocated[stack]};
    }
    return tallies;
}

Time snapshot_before(const Scope& scope, Time time) {
    const auto after = std::ranges::upper_bound(scope.snapshots(), time, {}, &SnapshotInfo::time);
    return after == scope.snapshots().begin() ? time : std::prev(after)->time;
}

}  // namespace

Bytes SiteSizes::by(SortBy sort) const {
    switch (sort) {
        case SortBy::Growth:
            return growth;
        case SortBy::Live:
            return live;
        case SortBy::Peak:
            return at_peak;
        case SortBy::Allocated:
            break;
    }
    return allocated;
}

SiteTable top_sites(const Scope& scope, const SiteQuery& query) {
    if (scope.tracked().empty()) {
        return {};
    }
    const store::CaptureReader& capture = scope.capture();
    const TimeRange snapshots{snapshot_before(scope, query.range.from), snapshot_before(scope, query.range.to)};
    const std::vector<Tally> tallies = tally_stacks(scope, query.range, snapshots);
    const std::vector<store::StackInfo> stacks = capture.stacks();

    Grouper grouper(capture, query.group_by);
    std::unordered_map<std::uint64_t, std::size_t> index_of;
    std::vector<Group> groups;
    Tally total;
    for (std::size_t index = 1; index < tallies.size(); ++index) {
        const Tally& tally = tallies[index];
        if (tally == Tally{}) {
            continue;
        }
        const StackId stack{static_cast<std::int32_t>(index)};
        const auto [entry, added] = index_of.try_emplace(grouper.key(stack, stacks[index]), groups.size());
        Group& group = added ? groups.emplace_back() : groups[entry->second];
        group.tally += tally;
        total += tally;
        auto rank = tally.rank(query.sort_by);
        rank.first.count = std::abs(rank.first.count);
        if (added || rank > group.heaviest_rank) {
            group.heaviest = stack;
            group.heaviest_rank = rank;
        }
    }

    std::erase_if(groups,
                  [&](const Group& group) { return group.tally.rank(query.sort_by) == std::pair<Bytes, Bytes>{}; });
    SiteTable table{.snapshots = snapshots, .total = total.sizes(), .site_count = groups.size()};
    const std::size_t shown = std::min(query.top, groups.size());
    std::ranges::partial_sort(
        groups, groups.begin() + static_cast<std::ptrdiff_t>(shown), std::greater{},
        [&](const Group& group) { return std::pair(group.tally.rank(query.sort_by), group.heaviest); });
    for (const Group& group : std::span(groups).first(shown)) {
        const store::StackInfo& stack = stacks[static_cast<std::size_t>(group.heaviest.value)];
        Site site{.place = grouper.place(stack),
                  .sizes = group.tally.sizes(),
                  .heaviest = group.heaviest,
                  .domain = stack.domain};
        for (SourceLine& line : capture.source(stack.site, site.place.line, site.place.line)) {
            site.source = std::move(line.text);
        }
        table.sites.push_back(std::move(site));
    }
    return table;
}

std::vector<StackFrame> frames_of(const store::CaptureReader& capture, StackId stack) {
    std::vector<StackFrame> frames;
    for (const FrameId id : capture.stack_frames(stack)) {
        frames.push_back({id, capture.frame(id)});
    }
    if (!frames.empty()) {
        const auto rank = [](const StackFrame& each) { return site_rank(each.frame.origin, each.frame.line); };
        std::ranges::min_element(frames, {}, rank)->is_site = true;
    }
    return frames;
}

}  // namespace memtide::analysis
