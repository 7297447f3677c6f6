#pragma once

#include "analysis/diagnosis.hpp"

namespace memtide::wording {

/// The verdict in a sentence or two. For one that is undecided, it says what would settle it.
std::string explain(const analysis::Diagnosis& diagnosis);
std::vector<std::string> remarks_of(const analysis::Diagnosis& diagnosis);

/// "Rank 2 differs: it grew by 412 MiB, where the others grew by about 3.00 MiB."
std::string describe(const analysis::OddRank& odd);
std::string describe(const analysis::UnjudgedCapture& capture);

/// The answer in a word and a few more, for the top of a page.
struct Headline {
    enum class Tone { Neutral, Good, Warning, Failure };

    /// "Leak", "Stable", "Crashed"
    std::string word;
    std::string figure;
    Tone tone = Tone::Neutral;
};
Headline headline_of(const analysis::Diagnosis& diagnosis);

}  // namespace memtide::wording
