#include "analysis/detectors/detectors.hpp"

namespace memtide::analysis {

std::vector<DescriptorGrowth> find_descriptor_growth(const DetectorContext& context) {
    const TimeRange range = context.range();
    std::vector<DescriptorGrowth> found;
    for (const Image* image : context.images()) {
        Series curve = context.series_of(*image, {Metric::Descriptors});
        if (const Trend trend = context.trend_of(curve, fewest_descriptors);
            trend.grows() && trend.range.to >= range.to - range.length() / 2) {
            found.push_back({image, trend, std::move(curve)});
        }
    }
    return found;
}

}  // namespace memtide::analysis
