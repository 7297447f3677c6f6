#pragma once

#include <CLI/CLI.hpp>
#include <charconv>

#include "model/quantities.hpp"
#include "model/text.hpp"

// Options whose values are checked as they are parsed.

namespace memtide::cli {

/// `parse` throws Error for a bad value.
template <class Target, class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, Target& target, Parse parse,
                        const std::string& type, const std::string& help) {
    return command
        .add_option_function<std::string>(
            name, [&target, parse](const std::string& text) { target = parse(text); }, help)
        ->type_name(type);
}

inline CLI::Option* add_text(CLI::App& command, const std::string& name, std::optional<std::string>& text,
                             const std::string& type, const std::string& help) {
    return add_parsed(command, name, text, std::identity{}, type, help);
}

inline CLI::Option* add_time(CLI::App& command, const std::string& name, std::optional<Time>& time,
                             const std::string& help) {
    return add_parsed(command, name, time, parse_time, "TIME", help);
}

/// In decimal, whatever zeros it starts with.
template <class Store>
CLI::Option* add_count(CLI::App& command, const std::string& name, Store store, const std::string& help,
                       int least = 1) {
    const auto parse = [name, store, least](const std::string& text) {
        int number = 0;
        const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
        if (failure != std::errc{} || end != text.data() + text.size() || number < least) {
            throw CLI::ValidationError(
                name, "'" + elide(text, 40) + "' is not a whole number" + (least > 0 ? " above 0" : ""));
        }
        store(number);
    };
    return command.add_option_function<std::string>(name, parse, help)->type_name("N");
}

template <class Target, class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Target& target,
                        const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
    std::string names;
    for (const auto& choice : choices) {
        names += (names.empty() ? "" : "|") + choice.first;
    }
    const auto parse = [=, &target](const std::string& text) {
        const auto found = std::ranges::find(choices, text, &std::pair<std::string, Value>::first);
        if (found == choices.end()) {
            throw CLI::ValidationError(name, "'" + elide(text, 40) + "' is not one of " + names);
        }
        target = found->second;
    };
    return command.add_option_function<std::string>(name, parse, help)->type_name(names);
}

}  // namespace memtide::cli
