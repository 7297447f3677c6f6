#include "cli/output.hpp"

#include <cstring>
#include <fstream>

#include "common/interruption.hpp"
#include "files/draft.hpp"
#include "model/error.hpp"

namespace memtide::cli {
namespace {

/// A pipe or a device has no content to lose, and is not to be replaced.
bool is_stream(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::is_other(path, ignored);
}

void write_to_stream(const std::string& path, const std::string& bytes) {
    if (!std::ofstream(path, std::ios::binary).write(bytes.data(), std::ssize(bytes)).flush()) {
        throw Error("cannot write " + path + ": " + std::strerror(errno));
    }
}

}  // namespace

bool is_standard_output(const OutputArguments& output) {
    return output.file.empty() || output.file == "-" || output.file == "/dev/stdout";
}

std::size_t write_output(const OutputArguments& output,
                         const std::function<std::string(const std::stop_token&)>& render) {
    std::optional<Interruption> interruption(std::in_place);
    std::optional<files::Draft> draft;
    if (std::error_code ignored; !is_standard_output(output) && !is_stream(output.file)) {
        // An empty file is one that mktemp has made for this.
        draft.emplace(output.file, output.force || std::filesystem::is_empty(output.file, ignored));
    }
    const std::string bytes = render(interruption->token());
    if (draft) {
        draft->write(bytes);
        draft->publish();
    } else {
        // A reader that has stopped reading must not keep Ctrl-C from working.
        interruption.reset();
        is_standard_output(output) ? print(bytes) : write_to_stream(output.file, bytes);
    }
    return bytes.size();
}

}  // namespace memtide::cli
