#include "system/proc/kernel_text.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "model/text.hpp"
#include "model/units.hpp"
#include "system/descriptor.hpp"

namespace memtide::system {
namespace {

std::optional<std::string_view> rest_of_line(std::string_view text, std::string_view key) {
    for (std::size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
        const std::string_view rest = text.substr(at + key.size());
        if ((at == 0 || text[at - 1] == '\n') && (rest.starts_with(':') || rest.starts_with(' '))) {
            return rest.substr(1, rest.find('\n') - 1);
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<std::string> read_text(const std::string& path, std::size_t limit) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!file) {
        return std::nullopt;
    }
    std::string text;
    std::array<char, 4096> buffer;
    while (text.size() < limit) {
        const ssize_t length = read(file.get(), buffer.data(), std::min(buffer.size(), limit - text.size()));
        if (length < 0) {
            return std::nullopt;
        }
        if (length == 0) {
            break;
        }
        text.append(buffer.data(), static_cast<std::size_t>(length));
    }
    return text;
}

std::optional<std::vector<int>> numbered_entries(const std::string& folder) {
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
    if (!listing) {
        return std::nullopt;
    }
    std::vector<int> numbers;
    while (const dirent* entry = readdir(listing.get())) {
        if (const auto number = leading_number(entry->d_name)) {
            numbers.push_back(static_cast<int>(*number));
        }
    }
    std::ranges::sort(numbers);
    return numbers;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    while (!text.empty()) {
        const std::size_t length = std::min(text.find(separator), text.size());
        if (length > 0) {
            parts.push_back(text.substr(0, length));
        }
        text.remove_prefix(std::min(length + 1, text.size()));
    }
    return parts;
}

std::optional<std::int64_t> leading_number(std::string_view text, int base) {
    text = trim(text);
    std::int64_t number = 0;
    const bool parsed = std::from_chars(text.data(), text.data() + text.size(), number, base).ec == std::errc{};
    return parsed ? std::optional(number) : std::nullopt;
}

std::optional<std::int64_t> field(std::string_view text, std::string_view key) {
    const std::string_view rest = rest_of_line(text, key).value_or("");
    const auto number = leading_number(rest);
    return number && rest.ends_with("kB") ? *number * kib : number;
}

std::optional<std::int64_t> pressure_total(std::string_view text, std::string_view line) {
    constexpr std::string_view label = "total=";
    const std::string_view rest = rest_of_line(text, line).value_or("");
    const std::size_t at = rest.find(label);
    return at == std::string_view::npos ? std::nullopt : leading_number(rest.substr(at + label.size()));
}

bool strip_deleted(std::string& path) {
    constexpr std::string_view suffix = " (deleted)";
    const bool deleted = path.ends_with(suffix);
    path.resize(path.size() - (deleted ? suffix.size() : 0));
    return deleted;
}

std::optional<std::int64_t> difference(std::optional<std::int64_t> whole, std::optional<std::int64_t> part) {
    return whole && part ? std::optional(std::max<std::int64_t>(0, *whole - *part)) : std::nullopt;
}

}  // namespace memtide::system
