#include "model/command_line.hpp"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "model/error.hpp"
#include "model/text.hpp"

namespace memtide {
namespace {

bool is_one_of(char letter, std::string_view letters) {
    return letters.find(letter) != std::string_view::npos;
}

}  // namespace

CommandLine shell_split(std::string_view line) {
    CommandLine result;
    std::optional<std::string> word;
    const auto started = [&]() -> std::string& { return word ? *word : word.emplace(); };
    char quote = 0;
    for (line = trim(line); !line.empty(); line.remove_prefix(1)) {
        const char letter = line.front();
        const bool escapes = letter == '\\' && line.size() > 1 && quote != '\'';
        if (escapes && (quote == 0 || is_one_of(line[1], "\"\\$`\n"))) {
            line.remove_prefix(1);
            if (line.front() != '\n') {
                started() += line.front();
            }
        } else if (quote != 0 ? letter == quote : is_one_of(letter, "'\"")) {
            quote = quote != 0 ? '\0' : letter;
            started();
        } else if (quote == 0 && is_one_of(letter, " \t\r\n")) {
            if (word) {
                result.words.push_back(*word);
            }
            word.reset();
        } else {
            const std::string_view special = quote == '\'' ? "" : quote == '"' ? "$`" : "$`|&;<>()*?[";
            const bool leads = quote == 0 && !word && is_one_of(letter, "~#");
            result.needs_shell = result.needs_shell || leads || is_one_of(letter, special);
            started() += letter;
        }
    }
    if (quote != 0) {
        throw Error(std::string("a quote is left open: close it with ") + quote);
    }
    if (word) {
        result.words.push_back(*word);
    }
    return result;
}

std::string job_name(std::span<const std::string> command) {
    const auto script = std::ranges::find_if(command, [](const std::string& word) { return word.ends_with(".py"); });
    std::string name = std::filesystem::path(script != command.end() ? *script : command.front()).stem();
    std::erase_if(name, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '_' && byte != '-'; });
    return name.empty() || name.starts_with('-') ? "job" : name.substr(0, 60);
}

bool is_assignment(std::string_view word) {
    const std::string_view name = word.substr(0, word.find('='));
    const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    return !name.empty() && name.size() < word.size() && std::ranges::all_of(name, fits) &&
           std::isdigit(static_cast<unsigned char>(name.front())) == 0;
}

}  // namespace memtide
