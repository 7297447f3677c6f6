#pragma once

#include <cstdint>

#include "model/regex.hpp"

namespace memtide::record {

/// A regular expression for lines of output, in the syntax of Perl and Python.
class Pattern {
public:
    struct Match {
        std::string text;
        /// That of the first group that holds one.
        std::optional<std::int64_t> number;
    };

    /// Throws Error, which names `option`, if it is malformed or would match every line.
    Pattern(const std::string& option, const std::string& expression);

    /// Throws Error if the search would take unreasonably long.
    std::optional<Match> search(std::string_view line) const;

private:
    Regex regex_;
};

struct Patterns {
    std::optional<Pattern> step;
    std::optional<Pattern> mark;

    bool any() const { return step || mark; }
};

}  // namespace memtide::record
