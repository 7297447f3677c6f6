#include "wording/words.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::wording {

std::string_view describe(analysis::Verdict verdict) {
    return verdict == analysis::Verdict::TooShort ? "too short to tell" : name_of(verdict);
}

std::string_view title_of(analysis::FindingKind kind) {
    constexpr std::array titles{
        "Leak",          "Uncollected cycles", "Shared memory", "Copy-on-write", "Allocator retention",
        "Threads",       "Descriptors",        "Orphans",       "GPU memory",    "Unexplained growth",
        "Out of memory", "Out of GPU memory",  "Filling",       "Buildup",       "Spike",
        "File cache"};
    static_assert(titles.size() == static_cast<std::size_t>(analysis::FindingKind::FileCache) + 1);
    return titles.at(static_cast<std::size_t>(kind));
}

std::string size_of(double bytes) {
    return format_bytes({std::llround(bytes)});
}

std::string describe_place(const Frame& place) {
    return elide(analysis::short_place(place), 80) +
           (place.function.empty() || place.function == "<module>" ? "" : " (" + elide(place.function, 80) + ")");
}

std::string describe(const analysis::LastRequest& last) {
    return fmt::format("The last {} request was for {}, at {}, by {}.", last.request.refused ? "refused" : "large",
                       format_bytes(last.request.size), format_time(last.request.time),
                       describe_place(last.site.place));
}

std::string who(std::span<const analysis::ProcessShare> processes) {
    return processes.empty()       ? "the job"
           : processes.size() == 1 ? processes.front().name
                                   : fmt::format("{} processes", processes.size());
}

std::string list_shares(std::span<const analysis::ProcessShare> processes) {
    constexpr std::size_t most_named = 8;
    std::string text;
    for (const analysis::ProcessShare& each : processes.first(std::min(processes.size(), most_named))) {
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", each.name, format_growth(each.bytes));
    }
    return processes.size() > most_named ? fmt::format("{} and {} more", text, processes.size() - most_named) : text;
}

}  // namespace memtide::wording
