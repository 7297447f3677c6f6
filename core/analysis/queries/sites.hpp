#pragma once

#include "analysis/queries/scope.hpp"
#include "analysis/queries/suppressions.hpp"

namespace memtide::analysis {

enum class GroupBy { Line, Function, File, Library, Stack };
enum class SortBy { Growth, Live, Peak, Allocated };

/// Which stacks count.
struct SiteFilter {
    std::optional<Category> category;
    /// Must be in some frame's function, path or source line.
    std::string text;
    Suppressions hidden;
};

struct SiteQuery {
    TimeRange range;
    GroupBy group_by = GroupBy::Line;
    SortBy sort_by = SortBy::Growth;
    std::size_t top = 10;
    SiteFilter filter;

    bool is_moment() const { return range.from == range.to; }
};

struct SiteSizes {
    /// Live at the range's end.
    Bytes live;
    Bytes growth;
    /// Live when the scope was at its highest within the range.
    Bytes at_peak;
    /// Within the range, whether freed again or not.
    Bytes allocated;
    /// One standard error of `live`.
    Bytes error;
    /// At least one standard error of `growth`: blocks that were live at both ends really add none.
    Bytes growth_error;
    std::int64_t blocks = 0;
    std::int64_t growth_blocks = 0;
    std::int64_t allocated_blocks = 0;

    Bytes by(SortBy sort) const;
    /// By enough to be worth a mention, and by more than sampling could explain.
    bool clearly_grew() const { return growth.count >= mib && growth.count > 2 * growth_error.count; }
};

struct Site {
    /// The parts that the grouping does not share are empty. Grouped by library, `library` may name a Python package.
    Frame place;
    /// The text of the line, if the grouping has one and the capture holds it.
    std::optional<std::string> source;
    SiteSizes sizes;
    /// The stack that contributes most by the measure sorted on.
    StackId heaviest;
    Domain domain = Domain::Heap;
    /// All that it stands for, whether they hold anything in the range or not.
    std::vector<StackId> stacks;
};

struct SiteTable {
    /// The snapshots that stand for the range: the last ones at or before its ends.
    std::optional<TimeRange> snapshots;
    std::vector<Site> sites;
    /// Of all sites, also those beyond `top`.
    SiteSizes total;
    std::size_t site_count = 0;
    /// What suppressions have kept out of `total`, if anything.
    std::optional<SiteSizes> hidden;
};

SiteTable top_sites(const Scope& scope, const SiteQuery& query);

/// What is left of a site's frame, or for libraries of its owner's, under a grouping.
Frame grouped_place(Frame frame, GroupBy group_by);

struct StackFrame {
    FrameId id;
    Frame frame;
    bool is_site = false;
};

/// Innermost first.
std::vector<StackFrame> frames_of(const store::CaptureReader& capture, StackId stack);

}  // namespace memtide::analysis
