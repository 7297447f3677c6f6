#include "record/progress/pattern.hpp"

#include <fmt/core.h>

#include "model/error.hpp"
#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::record {

Pattern::Pattern(const std::string& option, const std::string& expression) : regex_(expression, option) {
    if (search("") && search("\x01")) {
        throw Error(fmt::format("{} '{}' matches every line: give some text that only the right lines hold", option,
                                elide(expression, 60)));
    }
}

std::optional<Pattern::Match> Pattern::search(std::string_view line) const {
    const auto groups = regex_.search(line);
    if (!groups) {
        return std::nullopt;
    }
    Match match{std::string(groups->front())};
    for (std::size_t group = 1; group < groups->size() && !match.number; ++group) {
        std::string digits((*groups)[group]);
        std::erase_if(digits, [](char letter) { return letter == ',' || letter == '_'; });
        // A loss such as 0.25 is no step number.
        if (trim(digits).find_first_not_of("0123456789") == std::string_view::npos) {
            match.number = system::leading_number(digits);
        }
    }
    return match;
}

}  // namespace memtide::record
