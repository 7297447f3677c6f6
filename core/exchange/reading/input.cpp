#include "exchange/reading/input.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "exchange/limits.hpp"
#include "model/error.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

namespace fs = std::filesystem;

bool is_utf16(std::string_view bytes) {
    return bytes.starts_with("\xFE\xFF") || bytes.starts_with("\xFF\xFE");
}

/// PowerShell's redirection and Excel's "Unicode text" write UTF-16.
std::string decode(const Input& input, std::string_view bytes) {
    if (!is_utf16(bytes)) {
        return to_utf8(bytes.substr(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
    }
    const iconv_t converter = iconv_open("UTF-8//IGNORE", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
        input.fail("this system has no converter for UTF-16: save the file as UTF-8");
    }
    std::string text(bytes.size() / 2 * 3, '\0');
    char* from = const_cast<char*>(bytes.data());
    char* to = text.data();
    std::size_t left = bytes.size();
    std::size_t room = text.size();
    // With //IGNORE it may stop after what it has passed over.
    for (std::size_t before = 0; left != std::exchange(before, left);) {
        iconv(converter, &from, &left, &to, &room);
    }
    iconv_close(converter);
    text.resize(text.size() - room);
    return text;
}

/// Browsers and spreadsheets put no-break spaces into times and numbers, and loggers put colours around them.
void make_plain(std::string& text) {
    std::size_t kept = 0;
    for (std::string_view rest = text; !rest.empty();) {
        if (rest.starts_with("\x1B[")) {
            rest.remove_prefix(std::min(rest.find_first_not_of("0123456789;", 2), rest.size() - 1) + 1);
            continue;
        }
        const std::size_t width = rest.starts_with("\u00A0") ? 2 : rest.starts_with("\u202F") ? 3 : 1;
        text[kept++] = width > 1 ? ' ' : rest.front();
        rest.remove_prefix(width);
    }
    text.resize(kept);
}

}  // namespace

std::string read_bytes(const fs::path& path) {
    const auto refuse_size = [&] {
        throw Error(fmt::format("{} is over the limit of {}: import a part of it", path.string(),
                                format_bytes({largest_file})));
    };
    std::error_code failure;
    if (const auto size = fs::file_size(path, failure); !failure && size > largest_file) {
        refuse_size();
    }
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.string().c_str(), "rb"), gzclose);
    if (!file) {
        throw Error(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
    }
    std::string bytes;
    std::string block(256 * kib, '\0');
    for (int count = 0; (count = gzread(file.get(), block.data(), static_cast<unsigned>(block.size()))) != 0;) {
        if (count < 0) {
            throw Error(fmt::format("cannot read {}", gzerror(file.get(), nullptr)));
        }
        if (bytes.size() + static_cast<std::size_t>(count) > largest_file) {
            refuse_size();
        }
        bytes.append(block, 0, static_cast<std::size_t>(count));
    }
    if (int status = Z_OK; gzerror(file.get(), &status) != nullptr && status != Z_OK) {
        throw Error(fmt::format("{} is cut off: copy it again, or unpack what there is with zcat", path.string()));
    }
    return bytes;
}

Time time_of_change(const fs::path& path) {
    std::error_code failure;
    const auto time = fs::last_write_time(path, failure);
    return failure ? Time{}
                   : std::chrono::duration_cast<Time>(std::chrono::file_clock::to_sys(time).time_since_epoch());
}

bool is_binary(std::string_view bytes) {
    const std::string_view start = bytes.substr(0, 64 * kib);
    const auto is_control = [](char byte) { return (byte > 0 && byte < '\a') || (byte > '\r' && byte < '\x1A'); };
    return !is_utf16(start) && std::ranges::count_if(start, is_control) * 50 > std::ssize(start);
}

// A cause quotes the file, in which a zero byte would end the message.
void Input::fail(std::string_view cause) const {
    throw Error(fmt::format("{}: {}", name, printable(cause)));
}

void Input::fail(std::size_t line, std::string_view cause) const {
    throw Error(fmt::format("{}, line {}: {}", name, line + 1, printable(cause)));
}

void Input::check_stop() const {
    if (options.stop.stop_requested()) {
        fail("the import was cancelled");
    }
}

void Input::note(std::string_view text) {
    notices.push_back(fmt::format("{}: {}", base_name(name), text));
}

void Input::note(std::size_t line, std::string_view text) {
    notices.push_back(fmt::format("{}, line {}: {}", base_name(name), line + 1, text));
}

Text::Text(Input& input, std::string_view bytes) : input_(input), text_(decode(input, bytes)) {
    make_plain(text_);
    // Truncating a log that is open leaves zeros at its start, and a machine that went down some at its end.
    text_.erase(0, text_.find_first_not_of('\0'));
    text_.erase(text_.find_last_not_of(std::string_view("\0\x1A", 2)) + 1);
    for (std::string_view rest = text_; !rest.empty();) {
        if (lines_.size() == most_lines) {
            input.fail(fmt::format("it has over {} lines: keep only those about memory, as with grep",
                                   format_count(most_lines)));
        }
        const auto length = static_cast<std::size_t>(
            std::ranges::find_if(rest, [](char letter) { return letter == '\n' || letter == '\r'; }) - rest.begin());
        lines_.push_back(rest.substr(0, length));
        unterminated_ = length == rest.size();
        rest.remove_prefix(std::min(rest.size(), length + (rest.substr(length).starts_with("\r\n") ? 2 : 1)));
    }
    skip_holes();
    while (!lines_.empty() && trim(lines_.back()).empty()) {
        lines_.pop_back();
        unterminated_ = false;
    }
}

/// A job that went on after its machine was down has written after the zeros. What precedes them may be cut short.
void Text::skip_holes() {
    constexpr std::string_view hole("\0\0\0\0", 4);
    bool said = false;
    for (std::size_t line = 0; line < lines_.size(); ++line) {
        if (const std::size_t at = lines_[line].rfind(hole); at != std::string_view::npos) {
            lines_[line].remove_prefix(at + hole.size());
            if (!std::exchange(said, true)) {
                input_.note(line, "a part of the file has been lost, and zero bytes stand in its place.");
            }
        }
    }
}

void Text::reject(std::size_t line, std::string_view cause) const {
    if (line + 1 != lines_.size()) {
        input_.fail(line, cause);
    }
    input_.note(line, "this last line is cut off or holds no reading, and was left out.");
}

std::string in_quotes(std::string_view text) {
    return "'" + elide(trim(text), 60) + "'";
}

std::vector<std::string_view> split_at_blanks(std::string_view line) {
    std::vector<std::string_view> words;
    while (!(line = trim(line)).empty() && words.size() <= most_columns) {
        words.push_back(line.substr(0, line.find_first_of(" \t")));
        line.remove_prefix(words.back().size());
    }
    return words;
}

}  // namespace memtide::exchange
