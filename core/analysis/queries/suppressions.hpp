#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "model/stack.hpp"

namespace memtide::analysis {

/// A site that the user knows of and wants hidden. What is left empty matches anything.
struct Suppression {
    /// The end of the path of a source file, or else of a library.
    std::string file;
    int line = 0;
    std::string function;
    /// Decides in place of `line` wherever the capture holds the source, so that the rule follows a line that moves.
    std::string source;

    bool matches(const Frame& site, std::string_view site_source) const;
    /// "train.py:18 | Forecaster.forward | y = self.gru(x)"
    std::string text() const;
    bool operator==(const Suppression&) const = default;
};

using Suppressions = std::vector<Suppression>;

Suppression suppression_for(const Frame& site, std::string_view source);
bool is_hidden(std::span<const Suppression> rules, const Frame& site, std::string_view source);

/// $MEMTIDE_SUPPRESSIONS, or else memtide/suppressions in the user's folder of settings.
std::filesystem::path suppressions_path();

// Each throws an Error that names the file. One that does not exist has no rules.

Suppressions read_suppressions(const std::filesystem::path& path);
/// These two keep the file's other lines and comments.
void add_suppression(const std::filesystem::path& path, const Suppression& rule);
void remove_suppression(const std::filesystem::path& path, const Suppression& rule);

}  // namespace memtide::analysis
