#include <unistd.h>

#include <cstring>

#include "cli/commands.hpp"
#include "model/error.hpp"

namespace memtide::cli {

int open(const OpenArguments& arguments) {
    const std::string program = own_folder() / "memtide-gui";
    std::vector<const char*> words{program.c_str()};
    if (!arguments.screenshot.empty()) {
        words.insert(words.end(), {"--screenshot", arguments.screenshot.c_str()});
    }
    words.push_back("--");
    for (const std::string& file : arguments.files) {
        // A bad file is refused here too, since a server has no window to do it.
        store::CaptureReader(file).run();
        words.push_back(file.c_str());
    }
    words.push_back(nullptr);
    execv(program.c_str(), const_cast<char* const*>(words.data()));
    throw Error("cannot start " + program + " (" + std::strerror(errno) +
                "): use 'memtide report', or copy the capture to a machine that has the window");
}

}  // namespace memtide::cli
