#include "wording/outline.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "model/quantities.hpp"
#include "model/text.hpp"
#include "wording/words.hpp"

namespace memtide::wording {
namespace {

/// One member stands for all only if they are alike.
std::string name_typical_member(const analysis::ProcessGroup& group, Pid typical) {
    std::vector<Bytes> peaks;
    for (const analysis::Process& member : group.members) {
        peaks.insert(peaks.end(), member.peak_rss ? 1 : 0, member.peak_rss.value_or(Bytes{}));
    }
    std::ranges::sort(peaks);
    // Among many, a few were ended early or given no work.
    peaks.erase(peaks.begin(), peaks.begin() + std::ssize(peaks) / 8);
    const std::string name = elide(group.name, 40);
    return peaks.empty() || (peaks.back() - peaks.front()).count < std::max(32 * mib, peaks.back().count / 4)
               ? "Each of the " + name
               : fmt::format("The {} differ, with peaks from {} to {}. The one with pid {}", name,
                             format_bytes(peaks.front()), format_bytes(peaks.back()), typical.value);
}

}  // namespace

std::string describe(const LoopPlace& loop) {
    const Frame place{
        .function = loop.function, .file = loop.file, .line = loop.first_line, .language = Language::Python};
    return fmt::format("Each {} is one pass of the loop at {}.", analysis::name_of_step(loop), describe_place(place));
}

std::string count_members(const analysis::ProcessGroup& group) {
    const std::string count = format_count(std::ssize(group.members));
    return group.at_a_time < group.members.size() ? fmt::format("{}, {} at a time", count, group.at_a_time) : count;
}

std::string explain_size(const analysis::GroupRow& row) {
    const auto& each = row.each;
    if (row.group.members.size() < 2 || !each || (each->own + each->shared).count < 32 * mib) {
        return {};
    }
    std::vector<std::string> parts;
    const auto add = [&](std::optional<Bytes> bytes, const std::string& what) {
        if (bytes && bytes->count >= std::max(mib, each->own.count / 10)) {
            parts.push_back(format_bytes(*bytes) + " " + what);
        }
    };
    add(each->copied, "is pages that it copied from its parent by writing to them");
    add(each->imports, "was made by its own imports");
    if (each->largest) {
        add(each->largest->bytes, "is in `" + elide(each->largest->expression, 60) + "`");
    }
    return fmt::format(
        "{} shows {} of RSS. {} One more would cost the other {}.{}", name_typical_member(row.group, each->pid),
        format_bytes(each->own + each->shared),
        each->is_fork
            ? fmt::format("It shares {} of that with its parent, which counts only once.", format_bytes(each->shared))
            : fmt::format("It was started afresh and not forked, so it shares only {}, such as libraries.",
                          format_bytes(each->shared)),
        format_bytes(each->own), parts.empty() ? "" : fmt::format(" Of that, {}.", fmt::join(parts, ", and ")));
}

}  // namespace memtide::wording
