#include "record/census/store_search.hpp"

#include <algorithm>

#include "model/regex.hpp"
#include "model/text.hpp"

namespace memtide::record {
namespace {

enum class Store { None, Assigns, Adds };

/// `after` is what follows the name in the statement.
Store kind_of_store(std::string_view before, std::string_view after, const StoreTarget& target) {
    static const Regex adding(
        R"(^(?:(?:\[(?:[^\[\]]|\[[^\[\]]*\])*\]|\.setdefault\(.*\))*)"
        R"((?:\.(?:append|appendleft|extend|add|update|insert|put|put_nowait|setdefault|write)\(|\s*[+|]=))"
        R"(|(?:\[(?:[^\[\]]|\[[^\[\]]*\])*\])+\s*=[^=]))");
    static const Regex assigning(R"(^\s*(?::[^=]*|(?:,\s*[\w.]+\s*)+)?=([^=].*))");
    if (adding.search(after) || before.ends_with("heappush(") || before.ends_with("insort(")) {
        return Store::Adds;
    }
    // Within brackets it is the name of an argument.
    const auto assignment =
        std::ranges::count(before, '(') <= std::ranges::count(before, ')') ? assigning.search(after) : std::nullopt;
    return !assignment ? Store::None : has_word((*assignment)[1], target.name) ? Store::Adds : Store::Assigns;
}

bool is_in_scope(std::string_view before, const PythonSource::Statement& statement, const StoreTarget& target) {
    if (target.is_anywhere) {
        return true;
    }
    if (target.is_attribute) {
        const bool is_through_self = before.ends_with("self.") || before.ends_with("cls.");
        return before.ends_with('.') &&
               (!is_through_self || std::ranges::count(target.classes, statement.class_name) > 0);
    }
    // Before Python 3.11 a function does not know its class.
    return target.function.empty()
               ? !before.ends_with("self.")
               : !before.ends_with('.') &&
                     ("." + statement.function + ".").find("." + target.function + ".") != std::string::npos;
}

}  // namespace

StoreTarget store_target_of(std::string_view expression) {
    static const Regex ending(R"re((^|<closure>\.|<locals>\.|\.)([^\s.\[\]<>"]+)(?:\["([^"]*)"\]|\[[^\]"]*\])*$)re");
    const auto groups = ending.search(expression);
    return groups ? StoreTarget{std::string((*groups)[2]), std::string((*groups)[3]), (*groups)[1] == "."}
                  : StoreTarget{};
}

int fit_as_store(const PythonSource::Statement& statement, const StoreTarget& target) {
    constexpr std::size_t longest_statement = 2000;
    const std::string_view code = std::string_view(statement.code).substr(0, longest_statement);
    Store best = Store::None;
    for (std::size_t at = code.find(target.name); at != std::string_view::npos; at = code.find(target.name, at + 1)) {
        const std::size_t from = at > 0 ? at - 1 : 0;
        if (has_word(code.substr(from, at - from + target.name.size() + 1), target.name) &&
            is_in_scope(code.substr(0, at), statement, target)) {
            best = std::max(best, kind_of_store(code.substr(0, at), code.substr(at + target.name.size()), target));
        }
    }
    // The dict may be known there by another name.
    for (const char* quote : {"\"", "'"}) {
        const std::string item = "[" + (quote + target.key + quote) + "]";
        if (const std::size_t at = statement.text.find(item); !target.key.empty() && at < code.size() &&
                                                              at + item.size() < code.size() &&
                                                              !code.substr(0, at).ends_with(target.name)) {
            best = std::max(best, kind_of_store(code.substr(0, at), code.substr(at + item.size()), target));
        }
    }
    const bool may_repeat = statement.loop_line != 0 ||
                            (statement.function_line != 0 && !statement.function.ends_with("__init__") &&
                             !statement.function.ends_with(statement.class_name.empty() ? "?" : statement.class_name));
    static const Regex fresh(R"((None|\[\]|\{\})\s*$|=\s*[\w.]*\b(zeros|ones|empty|full)(_like)?\()");
    const bool assigns_nothing = best == Store::Assigns && fresh.search(code);
    if (best == Store::None || !may_repeat || (best == Store::Assigns && (!target.is_replaced || assigns_nothing))) {
        return 0;
    }
    const bool has_key = !target.key.empty() && has_word(statement.text, target.key);
    return 1 + (has_key ? 4 : 0) + (best == Store::Adds ? 2 : 0) + (statement.loop_line != 0 ? 1 : 0);
}

}  // namespace memtide::record
