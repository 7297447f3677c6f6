#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "record/progress/mark_link.hpp"

namespace memtide::cli {

int mark(const std::vector<std::string>& label) {
    const std::string text = fmt::format("{}", fmt::join(label, " "));
    if (trim(text).empty()) {
        throw Error("give the mark a label, as in: memtide mark \"epoch 1\"");
    }
    record::send_mark(text);
    return 0;
}

}  // namespace memtide::cli
