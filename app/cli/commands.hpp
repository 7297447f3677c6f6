#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "record/progress/mark_link.hpp"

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
    bool no_holders = false;
    bool keep_output = false;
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
    bool inject = false;
    bool no_holders = false;
    bool no_source = false;
};
int attach(const AttachArguments& arguments);

struct ControlArguments {
    std::string file;
    record::Order order = record::Order::Snapshot;
    std::vector<std::string> label;
};
int control(const ControlArguments& arguments);

int ps(bool json);

struct CompareArguments {
    std::string before;
    std::string after;
    bool json = false;
    bool show_hidden = false;
    analysis::CompareRequest request;
};
int compare(const CompareArguments& arguments);

struct ReportArguments {
    std::string file;
    bool json = false;
    bool show_hidden = false;
    analysis::ReportRequest request;
};
int report(const ReportArguments& arguments);

struct OpenArguments {
    /// Two are compared.
    std::vector<std::string> files;
    std::string screenshot;
};
int open(const OpenArguments& arguments);

/// memtide finds its window and its probe relative to itself.
inline std::filesystem::path own_folder() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

inline std::filesystem::path probe_folder() {
    return own_folder().parent_path() / "lib" / "memtide";
}

/// One line on standard error, safe for a terminal.
void say(std::string_view text);
/// On standard output. Throws Error if it cannot be written.
void print(const std::string& text);

analysis::Suppressions hidden_sites(bool show_hidden = false);

}  // namespace memtide::cli
