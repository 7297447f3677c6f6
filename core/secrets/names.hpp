#pragma once

#include <string_view>

namespace memtide::secrets {

enum class Secrecy {
    None,
    /// A word such as "token" or "key" by itself, which programs also use for other things.
    Possible,
    Certain,
};

/// Of the value of an option, a variable or a key with this name, in any case and spelling.
Secrecy secrecy_of(std::string_view name);

/// Whether a dictionary with this name is likely to have secrets as its keys.
bool has_secret_keys(std::string_view name);

constexpr bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

constexpr bool is_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

constexpr bool is_in_identifier(char letter) {
    return is_letter(letter) || is_digit(letter) || letter == '_';
}

}  // namespace memtide::secrets
