#pragma once

#include <span>

#include "exchange/reading/input.hpp"

namespace memtide::exchange {

constexpr bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

/// Nothing unless all of the text is one number as a program prints it.
std::optional<double> plain_number(std::string_view text);

/// "1,234.5 MiB" in its two parts. `digits` is empty if the text does not start with a number.
struct NumberToken {
    std::string_view digits;
    std::string_view rest;
    std::size_t line = 0;
};
NumberToken split_number(std::string_view text, std::size_t line = 0);

/// Of "MiB", "(mb)" or "bytes". kB, MB and GB are binary too, since nearly all programs that log them divide by 1024.
std::optional<std::int64_t> unit_size(std::string_view word);

/// Throws Error unless the result is a possible size.
std::int64_t to_bytes(const Input& input, std::size_t line, double number, std::int64_t unit);

/// What the numbers show their decimal sign to be, if any of them does.
std::optional<DecimalSign> decimal_sign_in(std::span<const NumberToken> numbers);

/// Reads numbers that were all written in one way. Where they leave the decimal sign open, `hint` settles it; failing
/// that, Error is thrown.
std::vector<double> read_numbers(const Input& input, std::span<const NumberToken> numbers,
                                 std::optional<DecimalSign> hint, bool whole = false);

/// The same for sizes. Each may name its unit at the start of `rest`; `unit` is that of the others.
std::vector<std::int64_t> read_sizes(Input& input, std::span<const NumberToken> sizes, std::optional<std::int64_t> unit,
                                     std::optional<DecimalSign> hint);

}  // namespace memtide::exchange
