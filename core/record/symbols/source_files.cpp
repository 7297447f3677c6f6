#include "record/symbols/source_files.hpp"

#include <algorithm>
#include <filesystem>

#include "model/text.hpp"
#include "system/kernel_text.hpp"

namespace memtide::record {
namespace {

constexpr std::uintmax_t largest_file = 8 * mib;
constexpr std::size_t longest_line = 500;
constexpr std::size_t files_kept = 16;

std::vector<std::string> read_lines(const std::string& path) {
    // file_size fails for anything but a regular file, so no device or pipe is ever opened.
    std::error_code failure;
    if (!path.starts_with('/') || std::filesystem::file_size(path, failure) > largest_file) {
        return {};
    }
    const std::string content = system::read_text(path, largest_file).value_or("");
    if (content.find('\0') != std::string::npos) {
        return {};
    }
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    std::string_view rest = content;
    rest.remove_prefix(rest.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    std::vector<std::string> lines;
    while (!rest.empty()) {
        const std::size_t length = std::min(rest.find_first_of("\r\n"), rest.size());
        lines.push_back(elide(to_utf8(rest.substr(0, length)), longest_line));
        rest.remove_prefix(length);
        rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest.size()));
    }
    return lines;
}

}  // namespace

std::vector<SourceLine> SourceFiles::lines(const std::string& path, int first, int last) {
    if (const auto found = std::ranges::find(recent_, path, &File::path); found != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, found);
    } else {
        recent_.push_front({path, read_lines(path)});
        recent_.resize(std::min(recent_.size(), files_kept));
    }
    const std::vector<std::string>& all = recent_.front().lines;
    std::vector<SourceLine> wanted;
    for (int number = std::max(first, 1); number <= std::min<std::int64_t>(last, std::ssize(all)); ++number) {
        wanted.push_back({number, all[static_cast<std::size_t>(number) - 1]});
    }
    return wanted;
}

}  // namespace memtide::record
