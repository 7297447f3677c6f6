#include "model/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>

namespace memtide {
namespace {

struct Character {
    char32_t code;
    /// 0 if the bytes are not UTF-8; `code` is then the first byte.
    std::size_t length;
};

bool is_continuation(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

Character decode(std::string_view text) {
    namespace utf = boost::locale::utf;
    const char* next = text.data();
    const utf::code_point code = utf::utf_traits<char>::decode(next, text.data() + text.size());
    return code == utf::illegal || code == utf::incomplete
               ? Character{static_cast<unsigned char>(text.front()), 0}
               : Character{code, static_cast<std::size_t>(next - text.data())};
}

bool disturbs_display(char32_t code) {
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

bool needs_no_quotes(char character) {
    const auto byte = static_cast<unsigned char>(character);
    return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           byte >= 0x80 || std::string_view("_-+=.,/:@%").find(character) != std::string_view::npos;
}

}  // namespace

std::string to_utf8(std::string_view bytes) {
    if (std::ranges::all_of(bytes, [](unsigned char byte) { return byte < 0x80; })) {
        return std::string(bytes);
    }
    std::string result;
    result.reserve(bytes.size());
    while (!bytes.empty()) {
        const auto [code, length] = decode(bytes);
        if (length == 0) {
            boost::locale::utf::utf_traits<char>::encode(code, std::back_inserter(result));
        }
        result += bytes.substr(0, length);
        bytes.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return result;
}

std::string printable(std::string_view text) {
    const std::string valid = to_utf8(text);
    std::string result;
    for (std::string_view rest = valid; !rest.empty();) {
        const auto [code, length] = decode(rest);
        if (code == '\n') {
            result += "\\n";
        } else if (code == '\t') {
            result += "    ";
        } else if (disturbs_display(code)) {
            const auto number = static_cast<unsigned>(code);
            result += code < 0x100 ? fmt::format("\\x{:02x}", number) : fmt::format("\\u{:04x}", number);
        } else {
            result += rest.substr(0, length);
        }
        rest.remove_prefix(length);
    }
    return result;
}

std::string shell_join(std::span<const std::string> arguments) {
    std::string line;
    for (const std::string& argument : arguments) {
        if (!line.empty()) {
            line += ' ';
        }
        if (!argument.empty() && std::ranges::all_of(argument, needs_no_quotes)) {
            line += argument;
            continue;
        }
        line += '\'';
        for (const char character : argument) {
            line += character == '\'' ? std::string("'\\''") : std::string(1, character);
        }
        line += '\'';
    }
    return line;
}

std::string_view base_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

std::string without_numbers(std::string_view text) {
    std::string pattern;
    for (const char letter : text) {
        if (letter < '0' || letter > '9') {
            pattern += letter;
        } else if (!pattern.ends_with('*')) {
            pattern += '*';
        }
    }
    return pattern;
}

bool mentions_text(std::string_view text, std::string_view part) {
    const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
    return part.empty() || !std::ranges::search(text, part, {}, lower, lower).empty();
}

bool is_listed(std::string_view word, std::string_view list) {
    for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
        if ((at == 0 || list[at - 1] == ' ') && (at + word.size() == list.size() || list[at + word.size()] == ' ')) {
            return true;
        }
    }
    return false;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return lower;
}

std::string inert_cell(std::string_view text) {
    const auto starts_formula = [](std::string_view rest) { return rest.substr(0, 1).find_first_of("=+-@") == 0; };
    std::string inert = starts_formula(trim(text)) ? "'" : "";
    for (std::size_t at = 0; at < text.size(); ++at) {
        inert += text[at];
        // Where the comma is the decimal sign, a spreadsheet starts a new cell after a semicolon, quoted or not.
        if (text[at] == ';' &&
            starts_formula(text.substr(std::min(text.find_first_not_of('"', at + 1), text.size())))) {
            inert += '\'';
        }
    }
    return inert;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blank = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blank);
    return first == std::string_view::npos ? std::string_view{}
                                           : text.substr(first, text.find_last_not_of(blank) - first + 1);
}

std::string_view text_before(std::string_view text, std::string_view part) {
    return {text.begin(), part.begin()};
}

std::string_view text_after(std::string_view text, std::string_view part) {
    return {part.end(), text.end()};
}

std::string elide(std::string_view text, std::size_t limit) {
    constexpr std::string_view ellipsis = "…";
    if (text.size() <= limit) {
        return std::string(text);
    }
    std::size_t kept = limit - std::min(limit, ellipsis.size());
    while (kept > 0 && is_continuation(text[kept])) {
        --kept;
    }
    return std::string(text.substr(0, kept)).append(ellipsis);
}

}  // namespace memtide
