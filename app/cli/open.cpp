#include <unistd.h>

#include <cstring>
#include <future>

#include "cli/commands.hpp"
#include "exchange/import.hpp"
#include "model/error.hpp"

namespace memtide::cli {
namespace {

/// What takes longer is left to the window, which shows that it is at work and can be cancelled.
void try_importing(std::span<const std::filesystem::path> paths) {
    constexpr std::chrono::seconds patience(2);
    std::stop_source stop;
    auto reading = std::async(std::launch::async, [&] { exchange::read_imports(paths, {.stop = stop.get_token()}); });
    if (reading.wait_for(patience) == std::future_status::ready) {
        reading.get();
    }
    stop.request_stop();
}

/// The window does this too, but a server has none.
void refuse_unreadable(std::span<const std::filesystem::path> paths, bool apart) {
    if (!apart && !exchange::are_captures(paths)) {
        try_importing(paths);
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
