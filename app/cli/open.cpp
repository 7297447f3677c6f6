#include <unistd.h>

#include <cstring>

#include "cli/commands.hpp"
#include "exchange/import.hpp"
#include "model/error.hpp"

namespace memtide::cli {
namespace {

/// The window does this too, but a server has none.
void refuse_unreadable(std::span<const std::filesystem::path> paths, bool apart) {
    if (!apart && !exchange::are_captures(paths)) {
        exchange::read_imports(paths);
        return;
    }
    for (const std::filesystem::path& path : paths) {
        if (exchange::are_captures({&path, 1})) {
            store::CaptureReader(path).run();
        }
    }
}

}  // namespace

int open(const OpenArguments& arguments) {
    const std::string program = own_folder() / "memtide-gui";
    std::vector<const char*> words{program.c_str()};
    if (!arguments.screenshot.empty()) {
        words.insert(words.end(), {"--screenshot", arguments.screenshot.c_str()});
    }
    if (arguments.together || arguments.compare) {
        words.push_back(arguments.together ? "--together" : "--compare");
    }
    refuse_unreadable(paths_of(arguments.files), arguments.compare);
    words.push_back("--");
    for (const std::string& file : arguments.files) {
        words.push_back(file.c_str());
    }
    words.push_back(nullptr);
    execv(program.c_str(), const_cast<char* const*>(words.data()));
    throw Error("cannot start " + program + " (" + std::strerror(errno) +
                "): use 'memtide report', or copy the capture to a machine that has the window");
}

}  // namespace memtide::cli
