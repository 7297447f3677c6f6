#include "secrets/masking.hpp"

#include <algorithm>

#include "model/command_line.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "secrets/names.hpp"
#include "secrets/shapes.hpp"

namespace memtide::secrets {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool is_in_name(char letter) {
    return is_in_identifier(letter) || letter == '-' || letter == '.';
}

std::size_t skip_any(std::string_view text, std::size_t from, std::string_view letters) {
    return std::min(text.find_first_not_of(letters, from), text.size());
}

/// As in "loss per token: 0.53" and "auth=None".
bool is_plain_value(std::string_view value, Secrecy secrecy) {
    constexpr std::size_t most_digits = 5;
    constexpr std::size_t longest_unit = 3;
    const std::size_t number = skip_any(value, 0, "0123456789.");
    return is_listed(lower_case(value), "none null true false") ||
           (secrecy == Secrecy::Possible && number > 0 && skip_any(value, 0, "0123456789") <= most_digits &&
            value.size() - number <= longest_unit);
}

/// Where the value starts that follows a name which ends at `end`.
std::size_t start_of_value(std::string_view text, std::size_t end, std::string_view name) {
    const std::size_t sign = skip_any(text, skip_any(text, end, "\\\"']"), " \t");
    const std::string_view rest = text.substr(sign);
    if (rest.starts_with('=') || (rest.starts_with(':') && !rest.starts_with("::") && !rest.starts_with("://"))) {
        return skip_any(text, sign + (rest.starts_with("=>") ? 2 : 1), " \t");
    }
    // Programs print their settings as tables.
    if (const std::size_t gap = skip_any(text, end, " \t.|");
        text.substr(end, gap - end).find_first_of("\t|") != nowhere || rest.starts_with("...")) {
        return secrecy_of(name) == Secrecy::Certain ? gap : nowhere;
    }
    // A list of arguments is printed with commas.
    const std::size_t next = skip_any(text, sign, ", ");
    return name.starts_with('-') && next > end && !text.substr(next).starts_with("--") ? next : nowhere;
}

std::string_view value_at(std::string_view text, std::size_t start, std::string_view name, bool in_query) {
    std::string_view rest = text.substr(start);
    if (rest.starts_with("[\"") || rest.starts_with("['")) {
        return rest.substr(1, rest.find(']') - 1);
    }
    // Within another string a quote is escaped, and in Python or Bash it may have a sign in front.
    if (const std::size_t open = skip_any(rest, 0, "\\bfr$");
        open <= 2 && open < rest.size() && (rest[open] == '"' || rest[open] == '\'')) {
        const bool is_escaped = open > 0 && rest[open - 1] == '\\';
        const std::string_view quote = is_escaped ? rest.substr(open - 1, 2) : rest.substr(open, 1);
        rest.remove_prefix(open + 1);
        std::size_t end = 0;
        while (end < rest.size() && !rest.substr(end).starts_with(quote)) {
            end += rest[end] == '\\' ? 2 : 1;
        }
        return rest.substr(0, end);
    }
    // The value of a header has a scheme in front, or several parts.
    const bool is_header = mentions_text(name, "authorization") || mentions_text(name, "cookie");
    const std::string_view ends = is_header ? "\"'\n" : in_query ? " \t\n\"'&" : " \t\n\"'";
    std::size_t end = rest.find_first_of(ends);
    while (end != nowhere && end > 0 && rest.substr(end - 1, 2) == "\\ ") {
        end = rest.find_first_of(ends, end + 1);
    }
    rest = rest.substr(0, end);
    return rest.starts_with(mask) ? rest.substr(0, 0) : rest.substr(0, rest.find_last_not_of(",;)]}") + 1);
}

std::string mask_named_values(std::string_view text) {
    std::string masked;
    std::size_t copied = 0;
    for (std::size_t end = 0; end < text.size();) {
        const std::size_t start = end;
        end = static_cast<std::size_t>(std::find_if_not(text.begin() + start, text.end(), is_in_name) - text.begin());
        if (end == start) {
            ++end;
            continue;
        }
        const std::string_view name = text.substr(start, end - start);
        const bool is_option = name.starts_with('-');
        const std::size_t value_start = start_of_value(text, end, name);
        const Secrecy secrecy = value_start != nowhere ? secrecy_of(name) : Secrecy::None;
        if (secrecy == Secrecy::None) {
            continue;
        }
        const bool in_query = start > 0 && (text[start - 1] == '?' || text[start - 1] == '&');
        const std::string_view value = value_at(text, value_start, name, in_query);
        if (!value.empty() && !is_plain_value(value, is_option ? Secrecy::Certain : secrecy)) {
            const auto from = static_cast<std::size_t>(value.data() - text.data());
            masked.append(text.substr(copied, from - copied)).append(mask);
            copied = end = from + value.size();
        }
    }
    return masked.append(text.substr(copied));
}

bool is_secret_name(std::string_view word) {
    return std::ranges::all_of(word, [](char letter) { return is_in_name(letter) || letter == '+'; }) &&
           secrecy_of(word) != Secrecy::None;
}

std::string mask_argument(std::string_view before, const std::string& word) {
    if (before.starts_with('-') && is_secret_name(before) && !word.starts_with("--")) {
        return std::string(mask);
    }
    const std::size_t sign = word.find('=');
    return sign != nowhere && is_secret_name(word.substr(0, sign)) &&
                   !is_plain_value(word.substr(sign + 1), Secrecy::Certain)
               ? word.substr(0, sign + 1).append(mask)
               : mask_text(word);
}

/// As the ids of sessions are.
bool looks_random(std::string_view key) {
    constexpr std::size_t shortest = 20;
    return key.size() >= shortest && std::ranges::count_if(key, is_digit) > 1 && std::ranges::any_of(key, is_letter) &&
           std::ranges::count_if(key, [](char letter) { return !is_letter(letter) && !is_digit(letter); }) <= 2;
}

}  // namespace

std::string mask_text(std::string_view text) {
    return mask_shapes(mask_named_values(text));
}

std::string mask_command(const std::string& command) {
    std::vector<std::string> words;
    try {
        words = shell_split(command).words;
    } catch (const Error&) {
        return mask_text(command);
    }
    std::vector<std::string> masked;
    for (const std::string& word : words) {
        masked.push_back(mask_argument(masked.empty() ? std::string_view() : words[masked.size() - 1], word));
    }
    // Some shapes span several arguments.
    return mask_shapes(masked == words ? command : shell_join(masked));
}

std::string mask_keys(std::string_view expression) {
    std::string masked;
    std::string_view container;
    for (std::size_t open = 0; (open = expression.find("[\"")) != nowhere;) {
        const std::string_view before = expression.substr(0, open);
        container = before.empty() ? container : before.substr(before.rfind('.') + 1);
        const std::string_view key = expression.substr(open + 2, expression.find("\"]", open + 2) - open - 2);
        masked.append(before).append("[\"");
        masked += has_secret_keys(container) || looks_random(key) ? std::string(mask) : mask_text(key);
        masked += "\"]";
        container = key;
        expression.remove_prefix(std::min(open + key.size() + 4, expression.size()));
    }
    return masked.append(expression);
}

}  // namespace memtide::secrets
