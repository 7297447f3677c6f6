#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "record/progress/mark_link.hpp"

namespace memtide::cli {

int control(const ControlArguments& arguments) {
    const std::string label = fmt::format("{}", fmt::join(arguments.label, " "));
    if ((arguments.order == record::Order::Mark) == trim(label).empty()) {
        throw Error("a mark takes a label, and nothing else does, as in: memtide control FILE mark \"epoch 1\"");
    }
    if (!record::send_order(store::CaptureReader(arguments.file).recorder_socket(), arguments.order, label)) {
        throw Error(arguments.file + " is not being recorded on this machine, or its recorder does not answer");
    }
    return 0;
}

}  // namespace memtide::cli
