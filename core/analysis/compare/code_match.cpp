#include "analysis/compare/code_match.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/compare/line_match.hpp"
#include "model/component.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

struct Unit {
    /// With whatever an installation adds taken off.
    std::string path;
    bool in_package = false;
    bool own = false;
    /// In order of function and number.
    std::vector<CodeLine> lines;
    /// By line: the frames that it stands for.
    std::vector<std::vector<std::size_t>> frames;
    Unit* partner = nullptr;
};

std::vector<Unit> units_of(const Code& code) {
    std::map<std::pair<std::string, bool>, std::map<std::pair<std::string, int>, std::vector<std::size_t>>> gathered;
    for (std::size_t index = 0; index < code.frames.size(); ++index) {
        const Frame& frame = code.frames[index];
        const std::string_view inside = package_path(frame.file).inside;
        std::string path = frame.file.empty() ? unversioned_name(frame.library)
                           : inside.empty()   ? frame.file
                                              : std::string(inside);
        gathered[{std::move(path), !inside.empty()}][{frame.function, frame.line}].push_back(index);
    }
    std::vector<Unit> units;
    for (auto& [name, lines] : gathered) {
        Unit& unit = units.emplace_back(Unit{name.first, name.second});
        for (auto& [line, frames] : lines) {
            unit.own = unit.own || is_own_code(code.frames[frames.front()]);
            unit.lines.push_back({line.first, line.second, std::string(trim(code.sources[frames.front()]))});
            unit.frames.push_back(std::move(frames));
        }
    }
    return units;
}

/// How many folders and names the two paths end alike in. 0 if that says nothing.
double likeness_of_paths(const Unit& one, const Unit& other) {
    if (one.path == other.path) {
        return 1000;
    }
    const std::string first = '/' + one.path;
    const std::string second = '/' + other.path;
    const auto common = std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first;
    const auto parts = std::count(first.rbegin(), common, '/');
    const bool telling = parts > 1 || base_name(one.path) != "__init__.py";
    return telling && !(one.in_package && other.in_package) ? static_cast<double>(parts) : 0;
}

/// For a file that was renamed: the share of the smaller one's lines that the other has too.
double likeness_of_content(const Unit& one, const Unit& other) {
    const auto content_of = [](const Unit& unit) {
        std::set<std::pair<std::string_view, std::string_view>> content;
        for (const CodeLine& line : unit.lines) {
            content.emplace(line.function, line.text);
        }
        return content;
    };
    const auto first = content_of(one);
    const auto second = content_of(other);
    const auto common = std::ranges::count_if(first, [&](const auto& line) { return second.contains(line); });
    const double share = static_cast<double>(common) / static_cast<double>(std::min(first.size(), second.size()));
    return share >= 1.0 / 3 ? share : 0;
}

/// Pairs the units that are still single within each group, the most alike first.
template <class GroupOf>
void pair_up(std::vector<Unit>& before, std::vector<Unit>& after, GroupOf group_of,
             double (*likeness)(const Unit&, const Unit&)) {
    std::multimap<std::string_view, Unit*> groups;
    for (Unit& unit : after) {
        if (const std::optional<std::string_view> group = group_of(unit); group && unit.partner == nullptr) {
            groups.emplace(*group, &unit);
        }
    }
    std::vector<std::tuple<double, Unit*, Unit*>> candidates;
    for (Unit& unit : before) {
        if (const std::optional<std::string_view> group = group_of(unit); group && unit.partner == nullptr) {
            for (auto [other, end] = groups.equal_range(*group); other != end; ++other) {
                if (const double score = likeness(unit, *other->second); score > 0) {
                    candidates.emplace_back(-score, &unit, other->second);
                }
            }
        }
    }
    std::ranges::sort(candidates);
    for (const auto& [score, one, other] : candidates) {
        if (one->partner == nullptr && other->partner == nullptr) {
            one->partner = other;
            other->partner = one;
        }
    }
}

}  // namespace

CodeMatch match_code(const Code& before, const Code& after) {
    std::vector<Unit> earlier = units_of(before);
    std::vector<Unit> later = units_of(after);
    pair_up(earlier, later, [](const Unit& unit) { return std::optional(base_name(unit.path)); }, likeness_of_paths);
    pair_up(
        earlier, later, [](const Unit& unit) { return unit.own ? std::optional<std::string_view>("") : std::nullopt; },
        likeness_of_content);

    CodeMatch match{std::vector<CodeKey>(before.frames.size()), std::vector<CodeKey>(after.frames.size())};
    int last_number = 0;
    for (const Unit& unit : later) {
        const int number = ++last_number;
        for (const auto& frames : unit.frames) {
            ++last_number;
            for (const std::size_t frame : frames) {
                match.after[frame] = {number, last_number};
            }
        }
    }
    for (const Unit& unit : earlier) {
        const auto key_after = [&](std::size_t line) { return match.after[unit.partner->frames[line].front()]; };
        const int number = unit.partner != nullptr ? key_after(0).unit : ++last_number;
        const auto partners =
            match_lines(unit.lines, unit.partner != nullptr ? unit.partner->lines : std::vector<CodeLine>{});
        for (std::size_t line = 0; line < unit.lines.size(); ++line) {
            const CodeKey key = partners[line] ? key_after(*partners[line]) : CodeKey{number, ++last_number};
            for (const std::size_t frame : unit.frames[line]) {
                match.before[frame] = key;
            }
        }
    }
    return match;
}

}  // namespace memtide::analysis
