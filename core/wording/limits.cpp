#include "wording/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/quantities.hpp"

namespace memtide::wording {

std::string describe_time_left(const analysis::Forecast& forecast) {
    const Time soonest = forecast.soonest;
    const Time latest = forecast.latest;
    constexpr std::array<std::pair<double, std::string_view>, 4> units{
        {{86400, "days"}, {3600, "h"}, {60, "min"}, {1, "s"}}};
    const auto* unit = std::find_if(units.begin(), units.end() - 1,
                                    [&](const auto& each) { return to_seconds(latest) >= 3 * each.first; });
    const auto low = std::llround(std::floor(to_seconds(soonest) / unit->first));
    const auto high = std::max(low + 1, std::llround(std::ceil(to_seconds(latest) / unit->first)));
    return low == 0 ? fmt::format("within {} {}", high, unit->second)
                    : fmt::format("in {} to {} {}", low, high, unit->second);
}

std::string describe(const Limit& limit) {
    const std::string size = format_bytes({limit.size});
    switch (limit.kind) {
        case LimitKind::Cgroup:
            return "the cgroup's limit of " + size;
        case LimitKind::Ram:
            return "the machine's " + size + " of RAM";
        case LimitKind::DevShm:
            return "the " + size + " of /dev/shm";
        case LimitKind::Gpu:
            return "the GPU's " + size;
        case LimitKind::AddressSpace:
            return "the process's limit of " + size + " of address space (ulimit -v)";
        case LimitKind::Data:
            return "the process's limit of " + size + " of data (ulimit -d)";
        case LimitKind::Descriptors:
            break;
    }
    return "the limit of " + format_count(limit.size) + " descriptors";
}

std::string describe_use(const Limit& limit) {
    return fmt::format("{:.0f}% of {} is in use, and {} is left.", std::floor(100 * limit.share_used()),
                       describe(limit), format_bytes({limit.room}));
}

std::string describe(const analysis::Forecast& forecast) {
    return fmt::format("Reaches {} {}.", describe(forecast.limit), describe_time_left(forecast));
}

}  // namespace memtide::wording
