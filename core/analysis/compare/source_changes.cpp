#include "analysis/compare/source_changes.hpp"

#include <algorithm>
#include <map>

namespace memtide::analysis {
namespace {

using HeldLines = std::span<const SourceLine>;

/// By unit, a frame of each of the user's files.
std::map<int, FrameId> users_files(const MatchedCode& code) {
    std::map<int, FrameId> files;
    for (std::size_t frame = 1; frame < code.frames.size(); ++frame) {
        if (code.frames[frame].origin == Origin::User && code.frames[frame].line > 0) {
            files.try_emplace(code.keys[frame].unit, FrameId{static_cast<std::int32_t>(frame)});
        }
    }
    return files;
}

/// The places of a longest run of lines that both have, in order.
std::vector<std::pair<std::size_t, std::size_t>> common_lines(HeldLines before, HeldLines after) {
    std::vector lengths(before.size() + 1, std::vector<std::uint16_t>(after.size() + 1));
    for (std::size_t one = before.size(); one-- > 0;) {
        for (std::size_t other = after.size(); other-- > 0;) {
            lengths[one][other] = before[one].text == after[other].text
                                      ? lengths[one + 1][other + 1] + 1
                                      : std::max(lengths[one + 1][other], lengths[one][other + 1]);
        }
    }
    std::vector<std::pair<std::size_t, std::size_t>> common;
    for (std::size_t one = 0, other = 0; one < before.size() && other < after.size();) {
        if (before[one].text == after[other].text) {
            common.emplace_back(one++, other++);
        } else {
            ++(lengths[one + 1][other] >= lengths[one][other + 1] ? one : other);
        }
    }
    return common;
}

/// Whether the capture holds every line from the one before `first` to `end`.
bool has_no_gap(HeldLines lines, std::size_t first, std::size_t end) {
    return lines[end].number - (first > 0 ? lines[first - 1].number : 0) == static_cast<int>(end - first) + 1;
}

void add_changes(const std::string& file, HeldLines before, HeldLines after, std::vector<SourceChange>& changes) {
    using enum SourceChange::Line::Kind;
    constexpr std::size_t context = 2;
    std::size_t one = 0;
    std::size_t other = 0;
    for (const auto& [one_end, other_end] : common_lines(before, after)) {
        // Lines that only one capture holds are no edit.
        if ((one < one_end || other < other_end) && has_no_gap(before, one, one_end) &&
            has_no_gap(after, other, other_end)) {
            SourceChange& change = changes.emplace_back(SourceChange{file});
            const auto add = [&](SourceChange::Line::Kind kind, HeldLines lines) {
                for (const SourceLine& line : lines) {
                    change.lines.push_back({kind, line});
                }
            };
            add(Same, after.first(other).last(std::min(other, context)));
            add(Removed, before.subspan(one, one_end - one));
            add(Added, after.subspan(other, other_end - other));
            add(Same, after.subspan(other_end, 1));
        }
        one = one_end + 1;
        other = other_end + 1;
    }
}

}  // namespace

std::vector<SourceChange> source_changes(const MatchedCode& before, const MatchedCode& after) {
    constexpr std::size_t most_lines = 3000;
    const auto lines_of = [&](const MatchedCode& code, FrameId frame) {
        std::vector<SourceLine> lines = code.capture.source(frame, 1, 1'000'000);
        lines.resize(std::min(lines.size(), most_lines));
        return lines;
    };
    const std::map<int, FrameId> earlier = users_files(before);
    std::vector<SourceChange> changes;
    for (const auto& [unit, frame] : users_files(after)) {
        if (const auto same = earlier.find(unit); same != earlier.end()) {
            const std::vector<SourceLine> old_lines = lines_of(before, same->second);
            if (const std::vector<SourceLine> new_lines = lines_of(after, frame); old_lines != new_lines) {
                add_changes(after.frames[index_of(frame)].file, old_lines, new_lines, changes);
            }
        }
    }
    return changes;
}

}  // namespace memtide::analysis
