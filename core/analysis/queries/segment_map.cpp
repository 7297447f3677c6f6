#include "analysis/queries/segment_map.hpp"

#include <algorithm>
#include <utility>

namespace memtide::analysis {
namespace {

void lay_out_extents(const store::CaptureReader& capture, std::span<const GpuExtent> extents, SegmentMap& map) {
    std::uint64_t start = 0;
    for (const GpuExtent& extent : extents) {
        if (!extent.stack) {
            start = extent.address;
            map.reserved += map.segments.emplace_back(SegmentMap::Segment{extent.size}).size;
        } else if (!map.segments.empty() &&
                   extent.address - start < static_cast<std::uint64_t>(map.segments.back().size.count)) {
            const Bytes offset{static_cast<std::int64_t>(extent.address - start)};
            map.allocated += extent.size;
            map.segments.back().blocks.push_back({offset, std::min(extent.size, map.segments.back().size - offset),
                                                  extent.stack, capture.site_of(extent.stack)});
        }
    }
    for (const SegmentMap::Segment& segment : map.segments) {
        Bytes free_from;
        for (const SegmentMap::Block& block : segment.blocks) {
            map.largest_gap =
                std::max(map.largest_gap, block.offset - std::exchange(free_from, block.offset + block.size));
            if (!map.sites.contains(block.site)) {
                map.sites[block.site] = capture.frame(block.site);
            }
        }
        map.largest_gap = std::max(map.largest_gap, segment.size - free_from);
    }
}

}  // namespace

SegmentMap segment_map_at(const Scope& scope, Time time) {
    const store::CaptureReader& capture = scope.capture();
    const std::vector<GpuError> errors = capture.gpu_errors();
    SegmentMap fullest;
    for (const Subject& user : capture.subjects(Family::GpuProcess)) {
        const auto image = std::ranges::find(scope.images(), user.image, &Image::id);
        if (image == scope.images().end() || !scope.device().includes(user.gpu)) {
            continue;
        }
        GpuMap taken = capture.map_at(user, time);
        SegmentMap map{.pid = image->pid, .gpu = user.gpu};
        for (const GpuError& error : errors) {
            // The snapshot of an error comes a moment before or after it, and the last word is that of a fatal one.
            if (Subject{error.image, error.gpu} == user && error.time <= time + std::chrono::milliseconds(1) &&
                (!error.went_on || error.time >= taken.time)) {
                taken = {user.image, user.gpu, error.time, capture.map_at(error)};
                map.refused = error.requested;
            }
        }
        map.time = taken.time;
        lay_out_extents(capture, taken.extents, map);
        if (std::pair(map.refused.has_value(), map.reserved) >
            std::pair(fullest.refused.has_value(), fullest.reserved)) {
            fullest = std::move(map);
        }
    }
    return fullest;
}

}  // namespace memtide::analysis
