#pragma once

#include "analysis/queries/scope.hpp"
#include "model/ledger.hpp"

namespace memtide::analysis {

/// The footprint at one moment, and what it is made of.
struct Balance {
    std::optional<Bytes> footprint;
    /// They add up to the footprint. All are unknown if no survey was taken, and AllocatorFree is without stacks.
    PerCategory<std::optional<Bytes>> categories;
    Device device;

    bool has_ledger() const { return categories[device.is_gpu ? Category::Cached : Category::Unexplained].has_value(); }
    /// Those of its device, or none without a ledger.
    std::span<const Category> kinds() const {
        return categories_of(device).first(has_ledger() ? categories_of(device).size() : 0);
    }
};

/// Exact at the time of a survey. Between two it is estimated from both and from the live blocks. `footprint` is
/// for a moment between two polls at which that is known.
Balance balance_at(const Scope& scope, Time time, std::optional<Bytes> footprint = {});

struct SegmentRow {
    Segment segment;
    std::optional<Pid> creator;
    std::vector<Pid> mapped_by;
    std::vector<Pid> held_by;
};

/// Largest first. For some processes, those that they made or use.
std::vector<SegmentRow> segments_at(const Scope& scope, Time time);

/// Files and System V segments that nobody used any more when the job had ended.
std::vector<SegmentRow> segments_left_behind(const Scope& scope);

}  // namespace memtide::analysis
