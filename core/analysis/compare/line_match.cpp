#include "analysis/compare/line_match.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace memtide::analysis {
namespace {

/// The share of pairs of letters that two texts have in common.
double similarity(std::string_view one, std::string_view other) {
    std::multiset<std::string_view> pairs;
    for (std::size_t at = 0; at + 1 < one.size(); ++at) {
        pairs.insert(one.substr(at, 2));
    }
    int common = 0;
    for (std::size_t at = 0; at + 1 < other.size(); ++at) {
        common += pairs.extract(other.substr(at, 2)) ? 1 : 0;
    }
    return 2.0 * common / static_cast<double>(one.size() + other.size());
}

class LineMatcher {
public:
    LineMatcher(std::span<const CodeLine> before, std::span<const CodeLine> after)
        : before_(before), after_(after), partners_(before.size()), taken_(after.size()) {}

    std::vector<std::optional<std::size_t>> match() && {
        match_unique_texts(true);
        match_unique_texts(false);
        // What has been matched by now shows how far each part of the file has moved.
        for (std::size_t line = 0; line < before_.size(); ++line) {
            if (partners_[line]) {
                shifts_[before_[line].number] = after_[*partners_[line]].number - before_[line].number;
            }
        }
        match_best([&](const CodeLine& one, const CodeLine& other) {
            return !one.text.empty() && one.text == other.text ? 1 / (1.0 + distance(one, other)) : 0;
        });
        match_best([&](const CodeLine& one, const CodeLine& other) {
            constexpr int furthest_edit = 3;
            const bool comparable = !one.text.empty() && !other.text.empty() && distance(one, other) <= furthest_edit;
            const double alike = comparable ? similarity(one.text, other.text) : 0;
            return alike >= 0.55 ? alike : 0;
        });
        match_by_position();
        return std::move(partners_);
    }

private:
    void join(std::size_t one, std::size_t other) {
        if (!partners_[one] && !taken_[other]) {
            partners_[one] = other;
            taken_[other] = true;
        }
    }

    /// From where `one` should be by now, going by the nearest line that was found again.
    int distance(const CodeLine& one, const CodeLine& other) const {
        auto nearest = shifts_.lower_bound(one.number);
        if (nearest != shifts_.begin() &&
            (nearest == shifts_.end() || one.number - std::prev(nearest)->first <= nearest->first - one.number)) {
            --nearest;
        }
        return std::abs(other.number - one.number - (nearest == shifts_.end() ? 0 : nearest->second));
    }

    void match_unique_texts(bool within_function) {
        std::map<std::pair<std::string_view, std::string_view>, std::array<std::vector<std::size_t>, 2>> lines;
        const auto note = [&](const CodeLine& line, std::size_t side, std::size_t index) {
            lines[{within_function ? std::string_view(line.function) : "", line.text}].at(side).push_back(index);
        };
        for (std::size_t line = 0; line < before_.size(); ++line) {
            note(before_[line], 0, line);
        }
        for (std::size_t line = 0; line < after_.size(); ++line) {
            note(after_[line], 1, line);
        }
        for (const auto& [key, sides] : lines) {
            if (!key.second.empty() && sides[0].size() == 1 && sides[1].size() == 1) {
                join(sides[0].front(), sides[1].front());
            }
        }
    }

    /// Each pair of single lines within one function.
    template <class Visit>
    void for_each_pair(Visit visit) const {
        for (std::size_t one = 0; one < before_.size(); ++one) {
            for (const CodeLine& line :
                 std::ranges::equal_range(after_, before_[one].function, {}, &CodeLine::function)) {
                if (const auto other = static_cast<std::size_t>(&line - after_.data());
                    !partners_[one] && !taken_[other]) {
                    visit(one, other);
                }
            }
        }
    }

    /// A score of 0 rules a pair out.
    template <class Score>
    void match_best(Score score) {
        std::vector<std::tuple<double, std::size_t, std::size_t>> candidates;
        for_each_pair([&](std::size_t one, std::size_t other) {
            if (const double value = score(before_[one], after_[other]); value > 0) {
                candidates.emplace_back(-value, one, other);
            }
        });
        std::ranges::sort(candidates);
        for (const auto& [value, one, other] : candidates) {
            join(one, other);
        }
    }

    /// Without their text, lines are known by having moved together.
    void match_by_position() {
        const auto is_blind = [](const CodeLine& one, const CodeLine& other) {
            return one.text.empty() || other.text.empty();
        };
        std::map<std::pair<std::string_view, int>, int> in_function;
        std::map<int, int> in_file;
        for_each_pair([&](std::size_t one, std::size_t other) {
            if (is_blind(before_[one], after_[other])) {
                const int shift = after_[other].number - before_[one].number;
                ++in_function[{before_[one].function, shift}];
                ++in_file[shift];
            }
        });
        const auto is_alone = [](std::span<const CodeLine> lines, const CodeLine& line) {
            return std::ranges::equal_range(lines, line.function, {}, &CodeLine::function).size() == 1;
        };
        match_best([&](const CodeLine& one, const CodeLine& other) {
            const int shift = other.number - one.number;
            const bool plausible =
                in_file[shift] > 1 || distance(one, other) == 0 || (is_alone(before_, one) && is_alone(after_, other));
            return is_blind(one, other) && plausible
                       ? in_function[{one.function, shift}] + in_file[shift] * 1e-3 + 1e-4 / (1 + distance(one, other))
                       : 0;
        });
    }

    std::span<const CodeLine> before_;
    std::span<const CodeLine> after_;
    std::vector<std::optional<std::size_t>> partners_;
    std::vector<bool> taken_;
    /// By the earlier number.
    std::map<int, int> shifts_;
};

}  // namespace

std::vector<std::optional<std::size_t>> match_lines(std::span<const CodeLine> before, std::span<const CodeLine> after) {
    return LineMatcher(before, after).match();
}

}  // namespace memtide::analysis
