#pragma once

#include <span>
#include <string>
#include <string_view>

namespace memtide {

/// Valid UTF-8 is kept. Any other byte is read as Latin-1, so that nothing is dropped.
std::string to_utf8(std::string_view bytes);

/// Text that is safe on a terminal and in a one-line label: control and bidirectional characters become escapes.
std::string printable(std::string_view text);

/// The arguments as one line that a POSIX shell would split back into them.
std::string shell_join(std::span<const std::string> arguments);

/// What follows the last slash.
std::string_view base_name(std::string_view path);

/// Each run of digits becomes one '*', so that "epoch 9" and "epoch 10" are the same.
std::string without_numbers(std::string_view text);

/// Whatever the case of its ASCII letters.
bool mentions_text(std::string_view text, std::string_view part);

/// `list` has words with a space between them.
bool is_listed(std::string_view word, std::string_view list);

/// Changes only ASCII letters.
std::string lower_case(std::string_view text);

std::string_view trim(std::string_view text);

/// `part` has to be a view into `text`, such as a match.
std::string_view text_before(std::string_view text, std::string_view part);
std::string_view text_after(std::string_view text, std::string_view part);

/// With an apostrophe in front of whatever a spreadsheet might take for a formula.
std::string inert_cell(std::string_view text);

/// At most `limit` bytes, cut between characters and ending in an ellipsis if anything was cut.
std::string elide(std::string_view text, std::size_t limit);

}  // namespace memtide
