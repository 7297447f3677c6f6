#pragma once

#include "analysis/finding.hpp"

namespace memtide::wording {

struct FindingText {
    struct Row {
        std::string_view label;
        std::string text;
        /// A line of code that follows the text.
        std::string source;
    };

    /// "Leak: 2.10 MiB per step, 20.0 MiB per second."
    std::string headline;
    /// Empty without a forecast.
    std::string forecast;
    /// What happens, where, and what holds it, in a sentence or two.
    std::string cause;
    /// The same and the advice, to be read at a glance: the cause, the holder, the line, its callers, the size, the
    /// fix.
    std::vector<Row> rows;
    std::vector<std::string> evidence;
    std::string advice;

    /// Headline, cause and forecast.
    std::string summary() const { return headline + " " + cause + (forecast.empty() ? "" : " " + forecast); }
};

/// The one figure that says most, such as "+45.0 MiB per epoch, during validation".
std::string figure_of(const analysis::Finding& finding);
FindingText text_of(const analysis::Finding& finding);

}  // namespace memtide::wording
