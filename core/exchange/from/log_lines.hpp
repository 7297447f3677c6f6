#pragma once

#include "exchange/reading/labels.hpp"
#include "exchange/reading/numbers.hpp"
#include "exchange/source.hpp"
#include "model/regex.hpp"

namespace memtide::exchange {

// What one line of a log says.

struct Mention {
    NumberToken size;
    /// Where the label has it, as in rss_mb=110.
    std::optional<std::int64_t> unit;
    bool has_unit = false;
    Meaning meaning;
    std::string label;
    Who who;
    GpuId gpu;
    /// These two if a pattern has a group for them, or for the step if the line names one.
    std::optional<Stamp> stamp;
    std::optional<std::int64_t> step;
};

std::vector<Mention> mentions_in(std::string_view text, std::size_t line);

/// Throws Error if the pattern matches but picks out no number.
std::optional<Mention> mention_by(const Regex& pattern, const Input& input, std::string_view text, std::size_t line);

// These take the text in lower case.
Who speaker_of(std::string_view lower);
std::optional<std::int64_t> step_in(std::string_view lower);
std::optional<GpuId> gpu_in(std::string_view lower);

inline bool has_one_of(std::string_view text, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

/// Its time is left to the caller.
std::optional<Mark> event_in(std::string_view text);

}  // namespace memtide::exchange
