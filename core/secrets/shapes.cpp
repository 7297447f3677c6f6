#include "secrets/shapes.hpp"

#include <algorithm>

#include "model/error.hpp"
#include "model/regex.hpp"
#include "model/text.hpp"
#include "secrets/masking.hpp"
#include "secrets/names.hpp"

// In each expression the first group is the secret, which may have been cut short with an ellipsis.
// Most lines are spared the search by a cheap look for a clue.

namespace memtide::secrets {
namespace {

const Regex& url_credentials() {
    static const Regex shape(R"((?|://[^\s/:]*:(?!\d+[/?])([^\s'"]+)(?:@|…$)|\w:([^\s'"]+)@(?:tcp|unix)\(|)"
                             R"(https?://([^\s/:@'"]+)@|)"
                             R"((?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]+)))");
    return shape;
}

const Regex& known_tokens() {
    static const Regex shape(
        R"((?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?!sk(?:-[a-z0-9]{1,12})+(?![\w-]))(?|)"
        R"(((?:gh[pousr]_|github_pat_|glpat-|sk-|[sr]k_(?:live|test)_|xox[a-z]-|xapp-|pypi-Ag|gsk_|)"
        R"(wandb_v1_|dckr_pat_|AIza|ya29\.|hvs\.)(?=[\w-]*[A-Z0-9])(?:[\w-]{16,}|[\w-]+(?=…$)))|)"
        R"(((?:hf_|npm_|r8_|dapi)(?:[A-Za-z0-9]{20,}|[A-Za-z0-9]+(?=…$)))|)"
        R"(((?:AKIA|ASIA)[A-Z0-9]{16})|((?:eyJ|SG\.)[\w-]{8,}\.[\w.-]*)|)"
        // The lines of a key in PEM's encoding, of which the last is shorter. Few paths are just as long as one.
        R"(^(?=\S*\d)(/[A-Za-z0-9+/]{63}|(?=(?:\S{4}){2,}$)[A-Za-z0-9+/]+==?)$|)"
        R"(^[ \t]*((?=\S*[a-z])(?=\S*[A-Z])(?=\S*\d)[A-Za-z0-9+][A-Za-z0-9+/=]{59,})[ \t]*$))");
    return shape;
}

const Regex& announced_secrets() {
    static const Regex shape(R"((?|\b(?i:bearer) +([\w.~+/=-]+)|\b(?i:password|identified by) '([^'\\]+)'|)"
                             R"(-----BEGIN [A-Z ]*PRIVATE KEY-----([^-]*[^-\s][^-]*)))");
    return shape;
}

const Regex& password_options() {
    static const Regex shape(
        R"((?|(?:^|\s)(?:-u|-U|--user|--proxy-user)[ =]?['"]?(?!\d+:\d+\b)[\w.@-]+:([^\s'"]+)|)"
        R"((?:\b(?:mysql|mariadb)[\w-]*(?: \S+){0,12}? -p|\b(?:sshpass|login|mongo\w*)(?: \S+){0,12}? -p ?|)"
        R"(\bset (?i:[\w.]*(?:secret|token|password)\w*) |)"
        R"(\bredis-cli(?: \S+){0,12}? -a |\bwandb login(?: -\S+){0,4} (?!-))('[^']*'|"[^"]*"|[^\s'"]+)))");
    return shape;
}

bool has_long_word(std::string_view text) {
    constexpr std::size_t shortest_token = 16;
    std::size_t length = 0;
    return std::ranges::any_of(text, [&](char letter) {
        length = is_in_identifier(letter) || letter == '-' || letter == '.' ? length + 1 : 0;
        return length == shortest_token;
    });
}

void mask_matches(const Regex& shape, std::string& text) {
    std::string masked;
    std::string_view rest = text;
    while (const auto groups = shape.search(rest)) {
        masked.append(text_before(rest, (*groups)[1])).append(mask);
        rest = text_after(rest, (*groups)[1]);
    }
    text = masked.append(rest);
}

}  // namespace

std::string mask_shapes(std::string text) {
    const auto has = [&](std::string_view clue) { return text.find(clue) != std::string::npos; };
    try {
        if (has("://") || has("@tcp(") || has("@unix(")) {
            mask_matches(url_credentials(), text);
        }
        if (mentions_text(text, "bearer ") || has("PRIVATE KEY") || mentions_text(text, "password '") ||
            mentions_text(text, " by '")) {
            mask_matches(announced_secrets(), text);
        }
        if (has_long_word(text) || text.ends_with('=') || text.ends_with("…")) {
            mask_matches(known_tokens(), text);
        }
        if (has(" -") || has("login ") || has("set ")) {
            mask_matches(password_options(), text);
        }
        return text;
    } catch (const Error&) {
        // What is too tangled to search cannot be shown to be free of secrets.
        return std::string(mask);
    }
}

}  // namespace memtide::secrets
