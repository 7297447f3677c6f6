#include "record/census/python_source.hpp"

#include <algorithm>
#include <utility>

#include "model/text.hpp"

namespace memtide::record {
namespace {

using Statement = PythonSource::Statement;

bool is_word_letter(char letter) {
    return letter == '_' || letter < 0 || std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

/// Follows brackets and strings from one line to the next.
class LineJoiner {
public:
    /// True if the statement ends with this line.
    bool append(std::string_view line, Statement& statement) {
        while (!line.empty() && (line.front() != '#' || !quote_.empty())) {
            const bool was_in_string = !quote_.empty();
            const std::size_t length = was_in_string ? step_in_string(line) : step_in_code(line);
            statement.text += line.substr(0, length);
            statement.code +=
                was_in_string && !quote_.empty() ? std::string(length, ' ') : std::string(line.substr(0, length));
            line.remove_prefix(length);
        }
        const bool is_continued = statement.text.ends_with('\\');
        quote_ = quote_.size() == 3 || is_continued ? quote_ : "";
        statement.text += ' ';
        statement.code += ' ';
        return brackets_ == 0 && quote_.empty() && !is_continued;
    }

private:
    std::size_t step_in_string(std::string_view rest) {
        if (rest.starts_with(quote_)) {
            return std::exchange(quote_, {}).size();
        }
        return rest.front() == '\\' ? std::min<std::size_t>(2, rest.size()) : 1;
    }

    std::size_t step_in_code(std::string_view rest) {
        const char letter = rest.front();
        if (letter == '"' || letter == '\'') {
            quote_.assign(rest.starts_with(std::string(3, letter)) ? 3 : 1, letter);
            return quote_.size();
        }
        brackets_ += letter == '(' || letter == '[' || letter == '{' ? 1 : 0;
        brackets_ -= brackets_ > 0 && (letter == ')' || letter == ']' || letter == '}') ? 1 : 0;
        return 1;
    }

    std::string quote_;
    int brackets_ = 0;
};

/// What holds for the statements beneath this one, if it opens a function, a class or a loop.
std::optional<Statement> scope_opened_by(const Statement& statement, bool is_in_class) {
    std::string_view code = statement.code;
    std::string_view keyword = take_name(code);
    keyword = keyword == "async" ? take_name(code) : keyword;
    Statement scope{
        .function = statement.function, .class_name = statement.class_name, .function_line = statement.function_line};
    if (keyword == "for" || keyword == "while") {
        scope.loop_line = statement.loop_line != 0 ? statement.loop_line : statement.first_line;
        return scope;
    }
    if (keyword != "def" && keyword != "class") {
        return std::nullopt;
    }
    const std::string name(take_name(code));
    scope.function =
        statement.function_line == 0 ? name : statement.function + (is_in_class ? "." : ".<locals>.") + name;
    scope.function_line = statement.first_line;
    scope.class_name = keyword == "class" ? name : scope.class_name;
    return scope;
}

/// Whether a part of it can run after it: a function on one line, a lambda or a generator expression.
bool may_run_later(std::string_view code) {
    std::string open_brackets;
    while (!code.empty()) {
        const std::string_view word = take_name(code);
        if (is_listed(word, "def class lambda") || (word == "for" && open_brackets.ends_with('('))) {
            return true;
        }
        if (word.empty() && !code.empty()) {
            const char sign = code.front();
            code.remove_prefix(1);
            if (sign == '(' || sign == '[' || sign == '{') {
                open_brackets += sign;
            } else if (!open_brackets.empty() && (sign == ')' || sign == ']' || sign == '}')) {
                open_brackets.pop_back();
            }
        }
    }
    return false;
}

}  // namespace

std::string_view take_name(std::string_view& code) {
    code = trim(code);
    const std::string_view word(code.begin(), std::ranges::find_if_not(code, is_word_letter));
    code.remove_prefix(word.size());
    return word;
}

bool has_word(std::string_view text, std::string_view word) {
    for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
        if ((at == 0 || !is_word_letter(text[at - 1])) &&
            (at + word.size() == text.size() || !is_word_letter(text[at + word.size()]))) {
            return true;
        }
    }
    return false;
}

PythonSource::PythonSource(std::span<const std::string> lines) {
    // With the indentation of the statement that has opened each.
    std::vector<std::pair<std::size_t, Statement>> scopes{{0, {.function = "<module>"}}};
    for (auto line = lines.begin(); line != lines.end();) {
        const std::size_t indent = line->find_first_not_of(" \t\f");
        if (indent == std::string::npos || (*line)[indent] == '#') {
            ++line;
            continue;
        }
        while (scopes.size() > 1 && scopes.back().first >= indent) {
            scopes.pop_back();
        }
        Statement& statement = statements_.emplace_back(scopes.back().second);
        statement.first_line = static_cast<int>(line - lines.begin()) + 1;
        statement.indent = indent;
        LineJoiner joiner;
        for (bool is_whole = false; !is_whole && line != lines.end(); ++line) {
            is_whole = joiner.append(trim(*line), statement);
        }
        statement.last_line = static_cast<int>(line - lines.begin());
        const bool is_in_class = !statement.class_name.empty() && statement.function.ends_with(statement.class_name);
        if (auto scope = scope_opened_by(statement, is_in_class)) {
            statement.loop_line = scope->function == statement.function ? scope->loop_line : statement.loop_line;
            scopes.emplace_back(indent, std::move(*scope));
        }
    }
}

std::optional<int> PythonSource::last_use_before(std::string_view name, int line) const {
    const auto current = std::ranges::lower_bound(statements_, line, {}, &Statement::last_line);
    if (current == statements_.end() || current->first_line > line) {
        return std::nullopt;
    }
    const int running_from = current->loop_line != 0 ? current->loop_line : current->first_line;
    std::optional<int> last;
    for (const Statement& statement : statements_) {
        const bool is_own = statement.function_line == current->function_line;
        const bool is_nested =
            !is_own && (current->function_line == 0 || statement.function.starts_with(current->function + "."));
        if (!is_own && !is_nested) {
            continue;
        }
        // These reach a variable without naming it.
        if (std::ranges::any_of(std::array{"locals", "globals", "vars", "exec"},
                                [&](const char* word) { return has_word(statement.code, word); })) {
            return std::nullopt;
        }
        // An f-string names variables inside its quotes.
        if (!has_word(statement.text.find('{') != std::string::npos ? statement.text : statement.code, name)) {
            continue;
        }
        if (is_nested || statement.last_line >= running_from || may_run_later(statement.code)) {
            return std::nullopt;
        }
        last = statement.loop_line != 0 ? std::nullopt : std::optional(statement.last_line);
    }
    return last;
}

}  // namespace memtide::record
