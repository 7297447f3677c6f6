#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/compare/comparison.hpp"
#include "analysis/gate/budget.hpp"
#include "exchange/one_capture.hpp"
#include "exchange/options.hpp"
#include "files/claim.hpp"
#include "record/limits/alert.hpp"
#include "record/omissions.hpp"
#include "record/progress/mark_link.hpp"

// Each subcommand returns the exit code, or throws Error.

namespace memtide::cli {

struct OutputArguments {
    /// If empty, a name is made from the command and the time.
    std::string file;
    bool force = false;

    files::IfExists if_exists() const {
        return file.empty() ? files::IfExists::Renumber : force ? files::IfExists::Replace : files::IfExists::Refuse;
    }
};

struct WatchArguments {
    record::WarningRule rule;
    std::optional<std::string> on_warning;
    std::optional<std::string> metrics;
};

struct RunArguments {
    OutputArguments output;
    WatchArguments watch;
    bool exact = false;
    bool no_stacks = false;
    record::Omissions omissions;
    std::vector<std::string> own_packages;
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
    WatchArguments watch;
    /// The Python module's link to a job that records itself, and that job's interval between samples.
    std::optional<int> link;
    std::optional<Bytes> interval;
    record::Omissions omissions;
    std::vector<std::string> own_packages;
};
int attach(const AttachArguments& arguments);

struct ControlArguments {
    std::string file;
    /// Nothing stands for a copy, which takes no order to the recorder.
    std::optional<record::Order> order;
    /// A mark's label, or the name of a copy.
    std::vector<std::string> words;
    bool force = false;
};
int control(const ControlArguments& arguments);

int ps(bool json);

struct TopArguments {
    Pid pid;
    bool json = false;
    std::size_t top = 20;
    std::vector<std::string> own_packages;
};
int top(const TopArguments& arguments);

struct CompareArguments {
    std::string before;
    /// Empty to compare two moments of one run.
    std::string after;
    /// Each is "peak", "end", a time or a name.
    std::optional<std::string> before_at;
    std::optional<std::string> after_at;
    bool json = false;
    bool show_hidden = false;
    std::optional<Device> device;
    analysis::CompareRequest request;
};
int compare(const CompareArguments& arguments);

/// The part of a job that `report` and `export` are about.
struct Selection {
    /// Several are taken together as one job.
    std::vector<std::string> files;
    std::optional<int> rank;
    std::optional<std::string> role;
    /// Each is a time or a name, and `at` may also be "peak" or "end".
    std::optional<std::string> from;
    std::optional<std::string> to;
    std::optional<std::string> at;
    std::optional<Device> device;
    bool show_hidden = false;
    std::vector<std::string> own_packages;
    analysis::ReportRequest request;

    store::CaptureReader open(const exchange::OneCapture& job, const std::stop_token& stop) const;
    /// With the times, the processes and the hidden sites filled in.
    analysis::ReportRequest request_for(const store::CaptureReader& capture) const;
};

struct ReportArguments {
    Selection selection;
    bool json = false;
    bool markdown = false;
    OutputArguments html;
};
int report(const ReportArguments& arguments);

enum class ExportFormat { Pprof, Perfetto, Folded, Csv };

struct ExportArguments {
    Selection selection;
    ExportFormat format = ExportFormat::Pprof;
    bool timeline = false;
    /// No file means standard output.
    OutputArguments output;
};
int export_capture(const ExportArguments& arguments);

struct CheckArguments {
    std::vector<std::string> files;
    std::vector<std::string> baseline;
    analysis::Budget budget;
    std::optional<Device> device;
    bool json = false;
};
int check(const CheckArguments& arguments);

struct ImportArguments {
    std::vector<std::string> inputs;
    OutputArguments output;
    exchange::ImportOptions options;
};
int import_files(const ImportArguments& arguments);

struct MergeArguments {
    std::vector<std::string> files;
    OutputArguments output;
};
int merge(const MergeArguments& arguments);

struct OpenArguments {
    std::vector<std::string> files;
    bool together = false;
    bool compare = false;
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

std::vector<std::filesystem::path> paths_of(std::span<const std::string> files);
/// Throws Error unless all are captures.
exchange::OneCapture as_one_job(std::span<const std::string> files, const std::stop_token& stop);
/// Throws Error if the output would replace one of the inputs.
void refuse_overwriting(const std::string& output, std::span<const std::string> inputs);

analysis::Suppressions hidden_sites(bool show_hidden = false);

}  // namespace memtide::cli
