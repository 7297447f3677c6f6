#include "system/proc/mounts.hpp"

#include <sys/sysmacros.h>

#include <algorithm>

#include "system/proc/kernel_text.hpp"

namespace memtide::system {
namespace {

/// mountinfo writes a space as \040.
std::string unescape(std::string_view text) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const auto code = text[at] == '\\' ? leading_number(text.substr(at + 1, 3), 8) : std::nullopt;
        plain += code ? static_cast<char>(*code) : text[at];
        at += code ? 3 : 0;
    }
    return plain;
}

}  // namespace

std::vector<Mount> parse_mounts(std::string_view text) {
    std::vector<Mount> mounts;
    for (const std::string_view line : split(text, '\n')) {
        const auto fields = split(line, ' ');
        const auto dash = std::ranges::find(fields, "-");
        if (dash - fields.begin() < 6 || fields.end() - dash < 4) {
            continue;
        }
        const auto number = [](std::string_view digits) {
            return static_cast<unsigned>(leading_number(digits).value_or(0));
        };
        mounts.push_back({makedev(number(fields[2]), number(fields[2].substr(fields[2].find(':') + 1))),
                          unescape(fields[3]), unescape(fields[4]), std::string(dash[1]), std::string(dash[3])});
    }
    return mounts;
}

}  // namespace memtide::system
