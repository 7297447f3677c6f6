#include "record/progress/pattern.hpp"

// Unlike std::regex it does not recurse, and gives up on runaway backtracking. It is slow to compile.
#define BOOST_REGEX_MAX_STATE_COUNT 1000000
#include <fmt/core.h>

#include <boost/regex.hpp>

#include "model/error.hpp"
#include "model/text.hpp"
#include "system/kernel_text.hpp"

namespace memtide::record {
namespace {

/// Python's way to name a group is the one spelling that Boost lacks.
std::string without_python_names(std::string expression) {
    for (std::size_t at = expression.find("(?P<"); at != std::string::npos; at = expression.find("(?P<", at + 1)) {
        if (at == 0 || expression[at - 1] != '\\') {
            expression.erase(at + 2, 1);
        }
    }
    return expression;
}

}  // namespace

struct Pattern::Compiled {
    std::string option;
    boost::regex regex;
};

Pattern::Pattern(const std::string& option, const std::string& expression) {
    const std::string shown = elide(expression, 60);
    try {
        compiled_ = std::make_shared<Compiled>(option, boost::regex(without_python_names(expression)));
    } catch (const std::runtime_error& error) {
        const std::string_view cause = error.what();
        throw Error(fmt::format("{} '{}' is not a valid regular expression: {}", option, shown,
                                cause.substr(0, cause.find("  The error occurred"))));
    }
    if (search("") && search("\x01")) {
        throw Error(
            fmt::format("{} '{}' matches every line: give some text that only the right lines hold", option, shown));
    }
}

std::optional<Pattern::Match> Pattern::search(std::string_view line) const {
    boost::cmatch groups;
    try {
        if (!boost::regex_search(line.data(), line.data() + line.size(), groups, compiled_->regex)) {
            return std::nullopt;
        }
    } catch (const std::runtime_error&) {
        throw Error(fmt::format("The {} pattern took too long on a line, and was given up: avoid nested repeats.",
                                compiled_->option));
    }
    Match match{groups.str()};
    for (int group = 1; group < static_cast<int>(groups.size()) && !match.number; ++group) {
        std::string digits = groups.str(group);
        std::erase_if(digits, [](char letter) { return letter == ',' || letter == '_'; });
        // A loss such as 0.25 is no step number.
        if (trim(digits).find_first_not_of("0123456789") == std::string_view::npos) {
            match.number = system::leading_number(digits);
        }
    }
    return match;
}

}  // namespace memtide::record
