#include "model/regex.hpp"

// Unlike std::regex it does not recurse, and gives up on runaway backtracking. It is slow to compile.
#define BOOST_REGEX_MAX_STATE_COUNT 1000000
#include <fmt/core.h>

#include <boost/regex.hpp>

#include "model/error.hpp"
#include "model/text.hpp"

namespace memtide {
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

std::string_view view_of(const boost::csub_match& group) {
    return group.matched ? std::string_view(group.first, group.second) : std::string_view();
}

}  // namespace

struct Regex::Compiled {
    std::string name;
    boost::regex regex;

    bool search(std::string_view text, boost::cmatch& match) const {
        try {
            return boost::regex_search(text.data(), text.data() + text.size(), match, regex);
        } catch (const std::runtime_error&) {
            throw Error(
                fmt::format("The {} pattern took too long on a line, so memtide gave up on it. Avoid nested repeats, "
                            "such as (a+)+.",
                            name));
        }
    }
};

Regex::Regex(const std::string& expression, const std::string& name) {
    try {
        compiled_ = std::make_shared<Compiled>(Compiled{name, boost::regex(without_python_names(expression))});
    } catch (const std::runtime_error& error) {
        const std::string_view cause = error.what();
        throw Error(fmt::format("{} '{}' is not a valid regular expression: {}", name, elide(expression, 60),
                                cause.substr(0, cause.find("  The error occurred"))));
    }
}

std::optional<Regex::Groups> Regex::search(std::string_view text) const {
    boost::cmatch match;
    if (!compiled_->search(text, match)) {
        return std::nullopt;
    }
    Groups groups;
    for (const boost::csub_match& group : match) {
        groups.push_back(view_of(group));
    }
    return groups;
}

std::optional<Regex::Groups> Regex::search(std::string_view text, std::initializer_list<const char*> names) const {
    boost::cmatch match;
    if (!compiled_->search(text, match)) {
        return std::nullopt;
    }
    Groups groups;
    for (const char* name : names) {
        groups.push_back(view_of(match[name]));
    }
    return groups;
}

}  // namespace memtide
