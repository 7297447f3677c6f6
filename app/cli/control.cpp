#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/saving.hpp"
#include "model/error.hpp"
#include "model/text.hpp"
#include "record/progress/mark_link.hpp"
#include "store/write/capture_copy.hpp"

namespace memtide::cli {
namespace {

void copy_recording(const ControlArguments& arguments) {
    if (arguments.words.size() != 1) {
        throw Error("a copy takes one name, as in: memtide control FILE copy OUT");
    }
    refuse_overwriting(arguments.words.front(), {&arguments.file, 1});
    const bool is_live = record::is_listening(store::CaptureReader(arguments.file).recorder_socket());
    save_capture({arguments.words.front(), arguments.force},
                 [&](const std::filesystem::path& draft, const std::stop_token& /*stop*/) {
                     store::copy_capture(arguments.file, draft, is_live);
                 });
}

}  // namespace

int control(const ControlArguments& arguments) {
    if (!arguments.order) {
        copy_recording(arguments);
        return 0;
    }
    const std::string label = fmt::format("{}", fmt::join(arguments.words, " "));
    if (arguments.order == record::Order::Mark && trim(label).empty()) {
        throw Error("a mark needs a label, as in: memtide control FILE mark \"epoch 1\"");
    }
    if (arguments.order != record::Order::Mark && !trim(label).empty()) {
        throw Error("only a mark takes a label");
    }
    if (!record::send_order(store::CaptureReader(arguments.file).recorder_socket(), *arguments.order, label)) {
        throw Error(arguments.file + " is not being recorded on this machine, or its recorder does not answer");
    }
    return 0;
}

}  // namespace memtide::cli
