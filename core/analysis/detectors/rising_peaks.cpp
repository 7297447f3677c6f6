#include "analysis/curves/peaks.hpp"

#include <algorithm>

#include "analysis/detectors/detectors.hpp"

namespace memtide::analysis {

std::optional<RisingPeaks> find_rising_peaks(const DetectorContext& context) {
    const Series footprint = context.footprint();
    const Points tracked = points_in(context.scope().tracked(), context.range());
    const bool has_sites = tracked.size() > 1;
    const double least =
        std::max(least_growth, static_cast<double>(highest_point(footprint).value_or(Point{}).max) / 32);
    const auto steps_in = [&](TimeRange range) {
        return context.progress().at(range.to) - context.progress().at(range.from);
    };
    const auto trend = rising_peaks(has_sites ? tracked : Points(footprint), least, steps_in);
    if (!trend || !has_sites) {
        return trend ? std::optional(RisingPeaks{*trend}) : std::nullopt;
    }

    const auto live_at_top_of = [&](Points part) {
        return context.capture().live_at(std::ranges::max(part, {}, &Point::value).time, context.all_images());
    };
    const store::StackAmounts early = live_at_top_of(first_part(tracked, span_of(tracked) / 8));
    const store::StackAmounts late = live_at_top_of(last_part(tracked, span_of(tracked) / 8));
    RisingPeaks peaks{*trend};
    // A stack with less of the rise than this is one among many.
    double most = trend->growth / 4;
    for (std::size_t index = 1; index < context.stacks().size(); ++index) {
        if (const auto gain = static_cast<double>(late[index].bytes - early[index].bytes); gain > most) {
            most = gain;
            peaks.stack = StackId{static_cast<std::int32_t>(index)};
        }
    }
    return peaks;
}

}  // namespace memtide::analysis
