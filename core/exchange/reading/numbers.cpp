#include "exchange/reading/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "exchange/limits.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

constexpr std::string_view signs = ".,";

/// "1,234" and "12.345" could be either.
bool is_doubtful(std::string_view digits) {
    const std::size_t sign = digits.find_first_of(signs);
    return sign >= 1 && sign <= 3 && digits.size() == sign + 4 && digits.front() != '0' &&
           std::ranges::all_of(digits.substr(sign + 1), is_digit);
}

std::optional<DecimalSign> decimal_sign_of(std::string_view digits) {
    const std::size_t last = digits.find_last_of(signs);
    if (last == std::string_view::npos || is_doubtful(digits)) {
        return std::nullopt;
    }
    const bool repeats = digits.find(digits[last]) != last;
    return (digits[last] == ',') != repeats ? DecimalSign::Comma : DecimalSign::Point;
}

DecimalSign settle_sign(const Input& input, std::span<const NumberToken> numbers, std::optional<DecimalSign> hint,
                        bool whole) {
    if (const auto sign = input.options.decimal ? input.options.decimal : decimal_sign_in(numbers)) {
        return *sign;
    }
    const auto doubt = std::ranges::find_if(numbers, is_doubtful, &NumberToken::digits);
    if (doubt == numbers.end()) {
        return DecimalSign::Point;
    }
    const bool comma = doubt->digits.find(',') != std::string_view::npos;
    if (whole) {
        return comma ? DecimalSign::Point : DecimalSign::Comma;
    }
    const auto is_ungrouped = [](std::string_view digits) {
        return digits.size() > 3 && std::ranges::all_of(digits, is_digit);
    };
    if (std::ranges::any_of(numbers, is_ungrouped, &NumberToken::digits)) {
        return comma ? DecimalSign::Comma : DecimalSign::Point;
    }
    if (!hint && comma) {
        input.fail(doubt->line, fmt::format("the comma in {} could be a thousands separator or a decimal comma: add "
                                            "--decimal point for the first, or --decimal comma for the second",
                                            in_quotes(doubt->digits)));
    }
    return hint.value_or(DecimalSign::Point);
}

std::optional<double> number_with(std::string_view digits, DecimalSign sign) {
    std::string plain;
    for (std::size_t at = 0; at < digits.size(); ++at) {
        const char letter = digits[at];
        if (letter == (sign == DecimalSign::Point ? '.' : ',')) {
            plain += '.';
        } else if (std::string_view(".,' _").find(letter) == std::string_view::npos) {
            plain += letter;
        } else if (const std::string_view rest = digits.substr(at + 1);
                   std::ranges::find_if_not(rest, is_digit) - rest.begin() != 3 ||
                   plain.find('.') != std::string::npos) {
            return std::nullopt;
        }
    }
    return plain_number(plain);
}

std::optional<std::int64_t> unit_at_start(std::string_view text) {
    const std::vector<std::string_view> words = split_at_blanks(text);
    return words.empty() ? std::nullopt : unit_size(words.front());
}

}  // namespace

std::optional<double> plain_number(std::string_view text) {
    double number = 0;
    text = trim(text);
    text.remove_prefix(text.starts_with('+') ? 1 : 0);
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
    const bool whole = failure == std::errc{} && end == text.data() + text.size();
    return whole && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

NumberToken split_number(std::string_view text, std::size_t line) {
    text = trim(text);
    const auto digit_at = [&](std::size_t at) { return at < text.size() && is_digit(text[at]); };
    const auto one_of = [&](std::size_t at, std::string_view letters) {
        return at < text.size() && letters.find(text[at]) != std::string_view::npos;
    };
    std::size_t length = one_of(0, "+-") && digit_at(1) ? 1 : 0;
    while (digit_at(length) || (one_of(length, length > 0 ? ".,' _" : ".,") && digit_at(length + 1))) {
        ++length;
    }
    if (const std::size_t exponent = length + (one_of(length + 1, "+-") ? 2 : 1);
        length > 0 && one_of(length, "eE") && digit_at(exponent)) {
        for (length = exponent; digit_at(length);) {
            ++length;
        }
    }
    return {text.substr(0, length), trim(text.substr(length)), line};
}

std::optional<std::int64_t> unit_size(std::string_view word) {
    std::string name = lower_case(word);
    std::erase_if(name, [](char letter) { return std::string_view("()[]").find(letter) != std::string_view::npos; });
    std::int64_t size = 1;
    for (const std::string prefix : {"", "kilo", "mega", "giga", "tera"}) {
        const std::string letter = prefix.substr(0, 1);
        if (name == letter + "b" || name == letter + "bytes" || name == prefix + "bytes" || name == prefix + "byte" ||
            (size > 1 && (name == letter || name == letter + "i" || name == letter + "ib"))) {
            return size;
        }
        size *= kib;
    }
    return std::nullopt;
}

std::int64_t to_bytes(const Input& input, std::size_t line, double number, std::int64_t unit) {
    const double bytes = number * static_cast<double>(unit);
    if (bytes < 0 || bytes > largest_amount) {
        input.fail(line, fmt::format("{:g} bytes is not a possible memory size: check the column and the unit", bytes));
    }
    return std::llround(bytes);
}

std::optional<DecimalSign> decimal_sign_in(std::span<const NumberToken> numbers) {
    const auto telling =
        std::ranges::find_if(numbers, [](const NumberToken& each) { return decimal_sign_of(each.digits).has_value(); });
    return telling == numbers.end() ? std::nullopt : decimal_sign_of(telling->digits);
}

std::vector<double> read_numbers(const Input& input, std::span<const NumberToken> numbers,
                                 std::optional<DecimalSign> hint, bool whole) {
    const DecimalSign sign = settle_sign(input, numbers, hint, whole);
    std::vector<double> values;
    for (const NumberToken& each : numbers) {
        const auto value = number_with(each.digits, sign);
        if (!value) {
            input.fail(each.line,
                       fmt::format("{} is not a number with a decimal {}, as the others are: write them all in one way",
                                   in_quotes(each.digits), sign == DecimalSign::Point ? "point" : "comma"));
        }
        values.push_back(*value);
    }
    return values;
}

std::vector<std::int64_t> read_sizes(Input& input, std::span<const NumberToken> sizes, std::optional<std::int64_t> unit,
                                     std::optional<DecimalSign> hint) {
    unit = input.options.unit ? input.options.unit->count : unit;
    const auto unit_of = [&](const NumberToken& size) {
        const auto own = unit_at_start(size.rest);
        return own ? own : unit;
    };
    const bool in_bytes = std::ranges::all_of(sizes, [&](const NumberToken& size) { return unit_of(size) == 1; });
    const std::vector<double> numbers = read_numbers(input, sizes, hint, in_bytes);
    if (const auto bare = std::ranges::find(sizes, std::optional<std::int64_t>(), unit_of); bare != sizes.end()) {
        const auto is_in_pages = [](double number) { return std::fmod(number, 4 * kib) == 0; };
        // Kilobytes would make it a terabyte or more.
        const double highest = std::ranges::max(numbers);
        if (highest < gib && (highest < mib || !std::ranges::all_of(numbers, is_in_pages))) {
            input.fail(bare->line,
                       fmt::format("{} has no unit: add --unit B, KiB, MiB or GiB", in_quotes(bare->digits)));
        }
        input.note(bare->line, "the sizes have no unit, and look like bytes. If they are not, give --unit.");
        unit = 1;
    }
    std::vector<std::int64_t> bytes;
    for (const NumberToken& size : sizes) {
        bytes.push_back(to_bytes(input, size.line, numbers[bytes.size()], *unit_of(size)));
    }
    return bytes;
}

}  // namespace memtide::exchange
