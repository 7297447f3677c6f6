#include "analysis/queries/suppressions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <optional>
#include <sstream>

#include "files/draft.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view separator = " | ";

std::vector<std::string> read_lines(const fs::path& path) {
    std::error_code ignored;
    if (!fs::exists(path, ignored)) {
        return {};
    }
    const auto refuse = [&](std::string_view why) {
        return Error(fmt::format("{} {}: mend or delete this list of hidden sites", path.string(), why));
    };
    if (!fs::is_regular_file(path, ignored) || fs::file_size(path, ignored) > mib) {
        throw refuse("is not a file of at most 1 MiB");
    }
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        throw refuse("cannot be read");
    }
    std::string text(std::istreambuf_iterator<char>(file), {});
    if (text.find('\0') != std::string::npos) {
        throw refuse("is not saved as UTF-8");
    }
    text.erase(0, text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    if (text.find('\n') == std::string::npos) {
        std::ranges::replace(text, '\r', '\n');
    }
    std::vector<std::string> lines;
    std::istringstream stream(to_utf8(text));
    for (std::string line; std::getline(stream, line);) {
        lines.push_back(line);
    }
    return lines;
}

void write_lines(const fs::path& path, std::span<const std::string> lines) {
    std::string text;
    for (const std::string& line : lines) {
        text += line + '\n';
    }
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    files::save(path, text);
}

std::optional<Suppression> parse(std::string_view line) {
    if (trim(line).empty() || trim(line).starts_with('#')) {
        return std::nullopt;
    }
    const std::string padded = std::string(trim(line)) + ' ';
    std::string_view rest = padded;
    const auto take_field = [&] {
        const std::size_t end = std::min(rest.find(separator), rest.size());
        const std::string_view field = trim(rest.substr(0, end));
        // The last blank stays, since an empty field shares it with the next separator.
        rest.remove_prefix(std::min(end + separator.size() - 1, rest.size()));
        return field;
    };
    std::string_view place = take_field();
    place.remove_prefix(place.starts_with("./") ? 2 : 0);
    Suppression rule{.function = std::string(take_field()), .source = printable(trim(rest))};
    if (const std::size_t colon = place.rfind(':'); colon != std::string_view::npos) {
        int number = 0;
        if (std::from_chars(place.data() + colon + 1, place.end(), number).ptr == place.end()) {
            rule.line = number;
            place = place.substr(0, colon);
        }
    }
    rule.file = place;
    return rule;
}

bool is_nameless(std::string_view function) {
    return function.ends_with("<lambda>") || function.ends_with("comp>") || function.ends_with("<genexpr>");
}

const std::string& file_or_library(const Frame& site) {
    return site.file.empty() ? site.library : site.file;
}

}  // namespace

bool Suppression::matches(const Frame& site, std::string_view site_source) const {
    const std::string path = printable(file_or_library(site));
    // A lambda or a comprehension belongs to the line that it stands in.
    const bool inline_function = (line > 0 || !source.empty()) && (is_nameless(function) || is_nameless(site.function));
    if ((path != file && !path.ends_with("/" + file)) ||
        (!function.empty() && !inline_function && function != printable(site.function))) {
        return false;
    }
    if (!source.empty() && !site_source.empty()) {
        return source == printable(trim(site_source));
    }
    return line == site.line || (line == 0 && source.empty());
}

std::string Suppression::text() const {
    std::string result = (file.starts_with('#') ? "./" : "") + file + (line > 0 ? fmt::format(":{}", line) : "");
    if (!function.empty() || !source.empty()) {
        result.append(separator).append(function);
    }
    return source.empty() ? result : result.append(separator).append(source);
}

Suppression suppression_for(const Frame& site, std::string_view source) {
    // Without the line's text, a base name such as utils.py would hide sites of other projects.
    const std::string_view path = trim(source).empty() ? file_or_library(site) : base_name(file_or_library(site));
    return {printable(path), site.line, printable(site.function), printable(trim(source))};
}

bool is_hidden(std::span<const Suppression> rules, const Frame& site, std::string_view source) {
    return std::ranges::any_of(rules, [&](const Suppression& rule) { return rule.matches(site, source); });
}

fs::path suppressions_path() {
    const auto variable = [](const char* name) {
        return fs::path(std::getenv(name) != nullptr ? std::getenv(name) : "");
    };
    if (fs::path given = variable("MEMTIDE_SUPPRESSIONS"); !given.empty()) {
        return given;
    }
    const fs::path settings = variable("XDG_CONFIG_HOME");
    return (settings.empty() ? variable("HOME") / ".config" : settings) / "memtide" / "suppressions";
}

Suppressions read_suppressions(const fs::path& path) {
    Suppressions rules;
    for (const std::string& line : read_lines(path)) {
        if (auto rule = parse(line)) {
            rules.push_back(std::move(*rule));
        }
    }
    return rules;
}

void add_suppression(const fs::path& path, const Suppression& rule) {
    std::vector<std::string> lines = read_lines(path);
    if (lines.empty()) {
        lines.emplace_back("# Sites that memtide hides, one to a line: FILE[:LINE] [| FUNCTION [| SOURCE]]");
    }
    lines.push_back(rule.text());
    write_lines(path, lines);
}

void remove_suppression(const fs::path& path, const Suppression& rule) {
    std::vector<std::string> lines = read_lines(path);
    std::erase_if(lines, [&](const std::string& line) { return parse(line) == rule; });
    write_lines(path, lines);
}

}  // namespace memtide::analysis
