#include "secrets/names.hpp"

#include <algorithm>
#include <vector>

#include "model/text.hpp"

namespace memtide::secrets {
namespace {

constexpr std::size_t longest_name = 100;

/// Also at the end of a longer word, as in PGPASSWORD.
constexpr std::string_view secret_endings[] = {"password", "passwords",  "passwd",      "passphrase", "secret",
                                               "secrets",  "credential", "credentials", "apikey",     "apikeys",
                                               "authkey",  "accesskey",  "secretkey",   "privatekey", "authorization"};
constexpr std::string_view secret_words = "creds pw cookie jwt bearer pat sig signature otp";
/// What is a secret unless the word before says otherwise.
constexpr std::string_view open_words = "token key pass pwd auth";
constexpr std::string_view harmless_before =
    "pad eos bos unk sep cls mask eot next prev previous start end stop special per first last max min num new "
    "current image cancel cancellation sort cache primary foreign label text input output column group partition "
    "public dict metric data feature lookup hash row index forward backward second single multi one two render no "
    "by com sur low high band under over old sub o";
constexpr std::string_view secret_before = "api access auth secret private";
/// These say where a secret is, or what it is like, but are not it.
constexpr std::string_view harmless_after =
    "file path dir folder name id ids length len size count url uri env var type stdin min max field prompt policy "
    "index idx dim manager error header py c cpp h json txt yaml yml toml";
/// These leave the meaning as it is.
constexpr std::string_view qualifiers = "value val str string b hex raw prod production dev test staging default";

/// In lower case, without digits. "apiKey2" and "API_KEY" are both "api" and "key".
std::vector<std::string> words_of(std::string_view name) {
    std::vector<std::string> words;
    char before = ' ';
    for (const char letter : name) {
        if (is_letter(letter)) {
            if (!is_letter(before) || (before >= 'a' && letter < 'a')) {
                words.emplace_back();
            }
            words.back() += letter < 'a' ? static_cast<char>(letter - 'A' + 'a') : letter;
        }
        before = letter;
    }
    while (words.size() > 1 && is_listed(words.back(), qualifiers)) {
        words.pop_back();
    }
    // As in GITHUBTOKEN and requirepass.
    for (const std::string_view ending : {"token", "pass", "pwd", "auth"}) {
        if (!words.empty() && words.back().size() > ending.size() && words.back().ends_with(ending)) {
            words.back().resize(words.back().size() - ending.size());
            words.emplace_back(ending);
        }
    }
    return words;
}

bool has_secret_ending(std::string_view word) {
    return std::ranges::any_of(secret_endings, [&](std::string_view ending) { return word.ends_with(ending); });
}

}  // namespace

Secrecy secrecy_of(std::string_view name) {
    const std::vector<std::string> words = name.size() <= longest_name ? words_of(name) : std::vector<std::string>{};
    if (words.empty() || is_listed(words.back(), harmless_after)) {
        return Secrecy::None;
    }
    // A constant's name is not chosen in passing.
    const bool is_constant = std::ranges::none_of(name, [](char letter) { return letter >= 'a'; });
    for (std::size_t index = 0; index < words.size(); ++index) {
        // As in HF_TOKEN_READ.
        if (is_constant && index > 0 && is_listed(words[index], "token key") &&
            !is_listed(words[index - 1], harmless_before)) {
            return Secrecy::Certain;
        }
        if (has_secret_ending(words[index]) || (index > 0 && is_listed(words[index - 1], secret_before) &&
                                                is_listed(words[index], "key keys token tokens"))) {
            return Secrecy::Certain;
        }
    }
    const bool is_open = is_listed(words.back(), open_words) || name == "TOKENS";
    if (!is_open && !is_listed(words.back(), secret_words)) {
        return Secrecy::None;
    }
    if (words.size() == 1) {
        return is_constant ? Secrecy::Certain : Secrecy::Possible;
    }
    return is_open && is_listed(words[words.size() - 2], harmless_before) ? Secrecy::None : Secrecy::Certain;
}

bool has_secret_keys(std::string_view name) {
    return secrecy_of(name) == Secrecy::Certain || std::ranges::any_of(words_of(name), [](const std::string& word) {
               return is_listed(word, "token tokens sessions cookies");
           });
}

}  // namespace memtide::secrets
