#include "record/symbols/source_files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "model/text.hpp"
#include "secrets/masking.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::record {
namespace {

constexpr std::uintmax_t largest_file = 8 * mib;
constexpr std::size_t longest_line = 500;
/// Each file is kept whole from its first use, for the sake of those that are edited later.
constexpr std::size_t most_kept = 8 * mib;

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
        lines.push_back(to_utf8(rest.substr(0, length)));
        rest.remove_prefix(length);
        rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest.size()));
    }
    return lines;
}

/// By its inode, since a copy can bring an old time of modification along.
std::optional<Time> time_of_last_change(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0
               ? std::optional(std::chrono::seconds(status.st_ctim.tv_sec) + Time{status.st_ctim.tv_nsec / 1000})
               : std::nullopt;
}

}  // namespace

SourceFiles::File SourceFiles::read(const std::string& path, Time changed) const {
    File file{path, changed, masks_secrets_ ? secrets::mask_source(read_lines(path)) : read_lines(path), sizeof(File)};
    for (std::string& line : file.lines) {
        line = elide(line, longest_line);
        file.size += sizeof(std::string) + line.size();
    }
    return file;
}

void SourceFiles::remember(File file) {
    size_ += file.size;
    recent_.push_front(std::move(file));
    for (; size_ > most_kept && recent_.size() > 1; recent_.pop_back()) {
        size_ -= recent_.back().size;
    }
}

SourceFiles::Excerpt SourceFiles::lines(const std::string& path, int first, int last, Time program_started) {
    const std::optional<Time> changed = time_of_last_change(path);
    if (const auto found = std::ranges::find(recent_, path, &File::path); found != recent_.end()) {
        recent_.splice(recent_.begin(), recent_, found);
    } else if (changed > program_started) {
        return {Version::Unknown};
    } else {
        remember(read(path, changed.value_or(Time{})));
    }
    File& file = recent_.front();
    if (changed > file.changed && changed <= program_started) {
        file.has_several_versions = file.has_several_versions || read(path, *changed).lines != file.lines;
        file.changed = *changed;
    }
    if (file.has_several_versions) {
        return {Version::Several};
    }
    Excerpt excerpt;
    for (int number = std::max(first, 1); number <= std::min<std::int64_t>(last, std::ssize(file.lines)); ++number) {
        excerpt.lines.push_back({number, file.lines[static_cast<std::size_t>(number) - 1]});
    }
    return excerpt;
}

}  // namespace memtide::record
