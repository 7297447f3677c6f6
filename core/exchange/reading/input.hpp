#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "exchange/options.hpp"

namespace memtide::exchange {

/// One file's bytes, unpacked if they were gzipped. Throws Error if it cannot be read or is too large.
std::string read_bytes(const std::filesystem::path& path);

/// Since 1970.
Time time_of_change(const std::filesystem::path& path);

/// A file that is being imported, and what there is to say about it.
struct Input {
    std::string name;
    Time changed{};
    ImportOptions options;
    std::vector<std::string> notices;

    [[noreturn]] void fail(std::string_view cause) const;
    /// Lines count from 0 here, and from 1 in messages.
    [[noreturn]] void fail(std::size_t line, std::string_view cause) const;
    /// For long loops. Throws Error if the import has been cancelled.
    void check_stop() const;
    void note(std::string_view text);
    void note(std::size_t line, std::string_view text);
};

/// By its start. A log may have some control characters, and any number of zeros.
bool is_binary(std::string_view bytes);

/// The lines of a file in UTF-8, UTF-16 or Latin-1, with any kind of line ending.
class Text {
public:
    Text(Input& input, std::string_view bytes);
    Text(const Text&) = delete;
    Text& operator=(const Text&) = delete;

    const std::vector<std::string_view>& lines() const { return lines_; }
    /// The line is the last, and nothing ends it.
    bool may_be_cut(std::size_t line) const { return unterminated_ && line + 1 == lines_.size(); }

    /// Leaves out a last line, which a kill may have cut off. Throws Error for any other.
    void reject(std::size_t line, std::string_view cause) const;

private:
    void skip_holes();

    Input& input_;
    std::string text_;
    /// Without the empty ones at the end.
    std::vector<std::string_view> lines_;
    bool unterminated_ = false;
};

/// In quotes, and not too long for a message.
std::string in_quotes(std::string_view text);

std::vector<std::string_view> split_at_blanks(std::string_view line);

}  // namespace memtide::exchange
