#include "exchange/reading/log_clock.hpp"

#include <algorithm>
#include <array>

namespace memtide::exchange {
namespace {

/// A stamp comes early in its line, or in a line of JSON also late.
constexpr std::size_t stamp_reach = 400;
constexpr std::size_t lines_back = 200;

/// A log mixes the lines of several libraries. Times with a date and times without cannot be on one clock.
void keep_commonest_kind(std::vector<std::optional<Stamp>>& stamps) {
    const auto kind_of = [](const Stamp& stamp) { return std::min<std::size_t>(stamp.form, Stamp::Yearless); };
    std::array<std::size_t, Stamp::Yearless + 1> counts{};
    for (const auto& stamp : stamps) {
        counts.at(stamp ? kind_of(*stamp) : 0) += stamp ? 1 : 0;
    }
    const auto commonest =
        static_cast<std::size_t>(std::max_element(counts.rbegin(), counts.rend()).base() - 1 - counts.begin());
    for (auto& stamp : stamps) {
        stamp = stamp && kind_of(*stamp) == commonest ? stamp : std::nullopt;
    }
}

}  // namespace

Moments times_of_lines(Input& input, const Text& text, std::span<const std::size_t> lines,
                       std::span<const std::optional<Stamp>> known) {
    std::vector<std::optional<Stamp>> found;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        input.check_stop();
        std::optional<Stamp> stamp = known.empty() ? std::nullopt : known[index];
        const std::size_t first =
            std::max(index > 0 ? lines[index - 1] + 1 : 0, lines[index] - std::min(lines[index], lines_back));
        for (std::size_t line = lines[index] + 1; !stamp && line-- > first;) {
            const std::string_view content = text.lines()[line];
            stamp = find_stamp(content.substr(0, stamp_reach), line);
            if (!stamp && content.size() > stamp_reach && content.starts_with('{')) {
                stamp = find_stamp(content.substr(content.size() - stamp_reach), line);
            }
        }
        found.push_back(stamp);
    }
    keep_commonest_kind(found);
    const auto has_one = [](const std::optional<Stamp>& stamp) { return stamp.has_value(); };
    const auto count = std::ranges::count_if(found, has_one);
    if (found.empty() || (2 * count < std::ssize(found) && (count < 4 || 20 * count < std::ssize(found)))) {
        return {};
    }
    std::vector<Stamp> stamps;
    for (const auto& stamp : found) {
        stamps.push_back(stamp ? *stamp : stamps.empty() ? **std::ranges::find_if(found, has_one) : stamps.back());
    }
    return resolve(input, stamps);
}

}  // namespace memtide::exchange
