#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/report.hpp"

// Each subcommand returns the exit code, or throws Error.

namespace memtide::cli {

struct OutputArguments {
    /// If empty, a name is made from the command and the time.
    std::string file;
    bool force = false;
};

struct RunArguments {
    OutputArguments output;
    bool exact = false;
    bool no_stacks = false;
    bool no_source = false;
    std::optional<std::string> step;
    std::optional<std::string> mark;
    std::vector<std::string> command;
};
int run(const RunArguments& arguments);

int mark(const std::vector<std::string>& label);

struct AttachArguments {
    OutputArguments output;
    Pid pid;
    std::optional<Time> duration;
};
int attach(const AttachArguments& arguments);

struct ReportArguments {
    std::string file;
    bool json = false;
    analysis::ReportRequest request;
};
int report(const ReportArguments& arguments);

struct OpenArguments {
    std::string file;
    std::string screenshot;
};
int open(const OpenArguments& arguments);

/// memtide finds its window and its probe relative to itself.
inline std::filesystem::path own_folder() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

/// One line on standard error, safe for a terminal.
void say(std::string_view text);

}  // namespace memtide::cli
