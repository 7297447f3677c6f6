#include <algorithm>
#include <optional>

#include "secrets/masking.hpp"
#include "secrets/names.hpp"

// A name of a secret starts an expression in which every literal is masked, as in SECRET_KEY = "a" + "b" and
// getenv("API_KEY", "c"). The languages are alike enough for one scan.

namespace memtide::secrets {
namespace {

class SourceMasker {
public:
    explicit SourceMasker(std::string_view source) : rest_(source) {}

    std::string run() {
        while (!rest_.empty()) {
            if (starts_comment()) {
                masked_ += mask_text(take(rest_.find('\n')));
            } else if (is_in_identifier(rest_.front())) {
                take_word();
            } else if (!take_literal()) {
                take_sign();
            }
        }
        return std::move(masked_);
    }

private:
    struct Expression {
        Secrecy secrecy = Secrecy::None;
        int depth = 0;
        /// It runs to the end of a call's arguments, and not only to the next comma.
        bool spans_commas = false;
        /// A plain `key` is nearly always that of a dictionary.
        bool is_plain_key = false;
    };

    std::string_view take(std::size_t length) {
        const std::string_view taken = rest_.substr(0, length);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    /// What follows, without the blanks.
    std::string_view ahead(std::string_view blanks = " \t") const {
        return rest_.substr(std::min(rest_.find_first_not_of(blanks), rest_.size()));
    }

    char last_sign() const {
        const std::size_t last = masked_.find_last_not_of(" \t\n");
        return last == std::string::npos ? '\0' : masked_[last];
    }

    /// A notebook's magics and shell commands count as comments.
    bool starts_comment() const {
        const bool starts_line = masked_.empty() || masked_.back() == '\n';
        const bool may_divide = !starts_line && is_in_identifier(last_sign());
        return (rest_.starts_with('#') && !rest_.starts_with("#define")) || (rest_.starts_with("//") && !may_divide) ||
               (starts_line && (rest_.starts_with('%') || rest_.starts_with('!')));
    }

    /// In any other, a more telling name takes over.
    bool is_in_certain_expression() const { return expression_ && expression_->secrecy == Secrecy::Certain; }

    void take_word() {
        constexpr std::size_t shortest_numeric_secret = 6;
        const std::string_view word =
            take(static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_in_identifier) - rest_.begin()));
        const bool is_secret_number = is_in_certain_expression() && last_sign() == '=' && is_digit(word.front()) &&
                                      word.size() >= shortest_numeric_secret;
        masked_ += is_secret_number ? mask : word;
        const std::string_view next = ahead();
        // In C an array's length comes between the name and its value.
        const std::string_view after_length =
            next.substr(std::min(next.find_first_not_of("[] 0123456789"), next.size()));
        // Python assigns to several names at once.
        const auto is_in_targets = [](char letter) {
            return is_in_identifier(letter) || letter == ',' || letter == ' ';
        };
        const std::string_view after_targets(std::ranges::find_if_not(next, is_in_targets), next.end());
        const bool is_given = (depth_ == 0 && next.starts_with(',') && after_targets.starts_with('=')) ||
                              after_length.starts_with('=') || next.starts_with("!=") || next.starts_with('"') ||
                              (next.starts_with(':') && !next.starts_with("::"));
        if (is_in_certain_expression() || !(is_given || next.starts_with('(') || next.starts_with('{'))) {
            return;
        }
        if (const Secrecy secrecy = word == "login" && next.starts_with('(') ? Secrecy::Certain : secrecy_of(word);
            secrecy >= (is_given && !expression_ ? Secrecy::Possible : Secrecy::Certain)) {
            expression_ = {
                .secrecy = secrecy, .depth = depth_, .spans_commas = depth_ == 0, .is_plain_key = word == "key"};
        }
    }

    /// False if none starts here. A quote that is not closed in its line is an apostrophe, or a lifetime in Rust.
    bool take_literal() {
        if (!rest_.starts_with('"') && !rest_.starts_with('\'')) {
            return false;
        }
        const bool is_long = rest_.starts_with(R"(""")") || rest_.starts_with("'''");
        const std::string_view quote = rest_.substr(0, is_long ? 3 : 1);
        std::size_t end = quote.size();
        for (; end < rest_.size() && !rest_.substr(end).starts_with(quote); end += rest_[end] == '\\' ? 2 : 1) {
            if (rest_[end] == '\n' && !is_long) {
                return false;
            }
        }
        const bool is_first_argument = last_sign() == '(' || last_sign() == '[';
        masked_ += take(quote.size());
        const std::string_view content = take(end - quote.size());
        const std::string shown = is_secret(content, is_first_argument) ? std::string(mask) : mask_text(content);
        masked_ += shown;
        masked_.append(static_cast<std::size_t>(std::ranges::count(content, '\n') - std::ranges::count(shown, '\n')),
                       '\n');
        masked_ += take(quote.size());
        note_literal_name(content, is_first_argument);
        return true;
    }

    bool is_secret(std::string_view content, bool is_first_argument) const {
        if (!expression_ || content.empty()) {
            return false;
        }
        // As in os.environ["API_KEY"], which says where the secret comes from.
        const auto is_in_variable = [](char letter) { return is_in_identifier(letter) && letter < 'a'; };
        if (is_first_argument && std::ranges::all_of(content, is_in_variable) && secrecy_of(content) != Secrecy::None) {
            return false;
        }
        constexpr std::size_t shortest_secret_key = 16;
        return expression_->secrecy == Secrecy::Certain ||
               (content.find_first_of("{ ") == std::string_view::npos &&
                (!expression_->is_plain_key || content.size() >= shortest_secret_key));
    }

    void note_literal_name(std::string_view content, bool is_first_argument) {
        const std::string_view next = ahead("] \t");
        if (is_in_certain_expression() || next.empty() ||
            std::string_view("=:,").find(next.front()) == std::string_view::npos ||
            content.find_first_of(" =:") != std::string_view::npos) {
            return;
        }
        const Secrecy secrecy = secrecy_of(content);
        const bool is_index = ahead().starts_with(']');
        if (secrecy < (expression_ ? Secrecy::Certain : Secrecy::Possible) || (is_index && next.starts_with(','))) {
            return;
        }
        expression_ = {.secrecy = secrecy,
                       .depth = depth_ - (is_index ? 1 : 0),
                       .spans_commas = (is_first_argument || content.starts_with("--")) && next.starts_with(','),
                       .is_plain_key = content == "key"};
        if (next.starts_with(',')) {
            masked_ += take(rest_.size() - next.size() + 1);
        }
    }

    void take_sign() {
        const auto is_among = [](char sign, std::string_view signs) {
            return signs.find(sign) != std::string_view::npos;
        };
        const char sign = take(1).front();
        depth_ += is_among(sign, "([{") ? 1 : is_among(sign, ")]}") ? -1 : 0;
        if (expression_ && depth_ <= expression_->depth) {
            const bool ends_statement = sign == ';' || (sign == '\n' && (depth_ == 0 || !expression_->spans_commas) &&
                                                        !is_among(last_sign(), "\\=+,") && !ahead().starts_with('"'));
            if (depth_ < expression_->depth || ends_statement || (sign == ',' && !expression_->spans_commas)) {
                expression_.reset();
            }
        }
        masked_ += sign;
    }

    std::string_view rest_;
    std::string masked_;
    int depth_ = 0;
    std::optional<Expression> expression_;
};

}  // namespace

std::vector<std::string> mask_source(const std::vector<std::string>& lines) {
    std::string source;
    for (const std::string& line : lines) {
        source.append(line).push_back('\n');
    }
    std::vector<std::string> masked(1);
    for (const char letter : SourceMasker(source).run()) {
        letter == '\n' ? static_cast<void>(masked.emplace_back()) : masked.back().push_back(letter);
    }
    masked.resize(lines.size());
    return masked;
}

}  // namespace memtide::secrets
