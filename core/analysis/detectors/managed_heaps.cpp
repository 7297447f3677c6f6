#include <algorithm>

#include "analysis/detectors/detectors.hpp"
#include "model/quantities.hpp"
#include "model/regex.hpp"

namespace memtide::analysis {
namespace {

/// The last setting on the command line counts.
std::optional<Bytes> bound_of(const Image& image, std::string_view runtime) {
    static const Regex java(R"(.*\s(?:-Xmx|-XX:MaxHeapSize=)(\d{1,6}[kKmMgG]|\d{1,13})(?:\s|$))");
    static const Regex node(R"(.*\s--max[-_]old[-_]space[-_]size=(\d{1,7})(?:\s|$))");
    const std::string_view command = std::string_view(image.command).substr(0, 4096);
    if (const auto found = runtime == "JVM" ? java.search(command) : std::nullopt) {
        return parse_size((*found)[1]);
    }
    if (const auto found = runtime == "V8" ? node.search(command) : std::nullopt) {
        return parse_size(std::string((*found)[1]) + "MiB");
    }
    return std::nullopt;
}

}  // namespace

std::vector<ManagedHeap> judge_managed_heaps(const DetectorContext& context) {
    std::vector<ManagedHeap> heaps;
    for (const Image* image : context.images()) {
        const Listing listing = context.capture().listing_at(image->id, ListingKind::Runtime, context.range().to);
        if (listing.entries.empty()) {
            continue;
        }
        const Series curve = context.series_of(*image, {Metric::Mappings});
        const Trend trend = context.trend_of(curve, least_growth);
        const std::string& runtime = listing.entries.front().name;
        heaps.push_back({runtime,
                         image,
                         trend,
                         {point_at(curve, trend.range.from).value_or(Point{}).value},
                         bound_of(*image, runtime)});
    }
    return heaps;
}

}  // namespace memtide::analysis
