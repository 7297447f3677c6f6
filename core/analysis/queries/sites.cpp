#include "analysis/queries/sites.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <map>
#include <unordered_map>

#include "analysis/queries/describe.hpp"
#include "analysis/queries/tally.hpp"

namespace memtide::analysis {
namespace {

/// The measure asked for, then what breaks ties.
std::pair<Bytes, Bytes> rank_of(const Tally& tally, SortBy sort) {
    return {tally.by(sort), Bytes{tally.after.bytes}};
}

struct Group {
    Tally tally;
    StackId heaviest;
    std::pair<Bytes, Bytes> heaviest_rank;
    std::vector<StackId> stacks;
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

Frame grouped_place(Frame frame, GroupBy group_by) {
    if (group_by == GroupBy::Library) {
        return {.library = library_of(frame), .language = frame.language, .origin = frame.origin};
    }
    if (group_by == GroupBy::Function || group_by == GroupBy::File) {
        frame.line = 0;
    }
    if (group_by == GroupBy::File) {
        frame.function.clear();
    }
    return frame;
}

SiteTable top_sites(const Scope& scope, const SiteQuery& query) {
    if (scope.tracked().empty()) {
        return {};
    }
    const store::CaptureReader& capture = scope.capture();
    const StackTallies all = tally_stacks(scope, query);
    Grouper grouper(capture, query.group_by);
    boost::unordered_flat_map<std::uint64_t, std::size_t> positions;
    std::vector<Group> groups;
    groups.reserve(all.tallies.size());
    Tally total;
    for (std::size_t index = 1; index < all.tallies.size(); ++index) {
        if (all.left_out[index]) {
            continue;
        }
        const Tally& tally = all.tallies[index];
        const StackId stack{static_cast<std::int32_t>(index)};
        const auto [entry, added] = positions.try_emplace(grouper.key(stack, all.stacks[index]), groups.size());
        Group& group = added ? groups.emplace_back() : groups[entry->second];
        group.tally += tally;
        group.stacks.push_back(stack);
        total += tally;
        auto rank = rank_of(tally, query.sort_by);
        rank.first.count = std::abs(rank.first.count);
        if (added || rank > group.heaviest_rank) {
            group.heaviest = stack;
            group.heaviest_rank = rank;
        }
    }

    std::erase_if(groups,
                  [&](const Group& group) { return rank_of(group.tally, query.sort_by) == std::pair<Bytes, Bytes>{}; });
    SiteTable table{.snapshots = all.snapshots,
                    .total = total.sizes(),
                    .site_count = groups.size(),
                    .hidden = all.hidden != Tally{} ? std::optional(all.hidden.sizes()) : std::nullopt};
    const std::size_t shown = std::min(query.top, groups.size());
    std::ranges::partial_sort(
        groups, groups.begin() + static_cast<std::ptrdiff_t>(shown), std::greater{},
        [&](const Group& group) { return std::pair(rank_of(group.tally, query.sort_by), group.heaviest); });
    for (Group& group : std::span(groups).first(shown)) {
        const store::StackInfo& stack = all.stacks[index_of(group.heaviest)];
        Site site{.place = grouped_place(capture.frame(query.group_by == GroupBy::Library ? stack.owner : stack.site),
                                         query.group_by),
                  .sizes = group.tally.sizes(),
                  .heaviest = group.heaviest,
                  .domain = stack.domain,
                  .stacks = std::move(group.stacks)};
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
    if (const auto site = std::ranges::find(frames, capture.site_of(stack), &StackFrame::id); site != frames.end()) {
        site->is_site = true;
    }
    return frames;
}

}  // namespace memtide::analysis
