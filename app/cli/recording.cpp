#include "cli/recording.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::cli {
namespace {

namespace fs = std::filesystem;

/// "train" for `python -u train.py`.
std::string job_name(std::span<const std::string> command) {
    const auto script = std::ranges::find_if(command, [](const std::string& word) { return word.ends_with(".py"); });
    std::string name = fs::path(script != command.end() ? *script : command.front()).stem();
    std::erase_if(name, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '_' && byte != '-'; });
    return name.empty() || name.starts_with('-') ? "job" : name.substr(0, 60);
}

void say_survivors(const analysis::Report& report) {
    std::string pids;
    int count = 0;
    for (const analysis::Process& process : report.processes) {
        if (!process.ended && ++count <= 5) {
            pids += fmt::format("{}{} ({})", count > 1 ? ", " : "", process.pid.value, process.name);
        }
    }
    if (count > 0 && !report.run.attached) {
        say(fmt::format("still running: {}{}", pids, count > 5 ? fmt::format(" and {} more", count - 5) : ""));
    }
}

void say_top_sites(const analysis::Report& report) {
    // Anything smaller is within a few samples of nothing.
    const auto grew = [&](const analysis::Site& site) { return site.sizes.growth.count >= mib; };
    if (std::ranges::none_of(report.table.sites, grew)) {
        if (report.table.snapshots) {
            say("no line grew by 1 MiB or more after warm-up");
        }
        return;
    }
    say(fmt::format("grew most from {} to {}:", format_time(report.query.range.from),
                    format_time(report.query.range.to)));
    for (const analysis::Site& site : report.table.sites) {
        if (grew(site)) {
            say(fmt::format("  {:>10}  {}  {}", format_growth(site.sizes.growth), analysis::short_place(site.place),
                            elide(site.source ? trim(*site.source) : site.place.function, 70)));
        }
    }
}

}  // namespace

fs::path capture_path(const OutputArguments& output, std::span<const std::string> command) {
    if (!output.file.empty()) {
        return output.file;
    }
    const std::string stem = fmt::format("{}-{:%Y%m%d-%H%M%S}", job_name(command), fmt::localtime(std::time(nullptr)));
    std::error_code ignored;
    return fs::exists(stem + ".memtide", ignored) ? fmt::format("{}-{}.memtide", stem, getpid()) : stem + ".memtide";
}

void print_summary(const fs::path& capture) noexcept {
    try {
        const auto report = analysis::make_report(store::CaptureReader(capture), {.top = 3});
        const std::size_t count = report.processes.size();
        say(fmt::format("recorded {} of {} process{}{}; {}", format_time(report.run.duration), count,
                        count == 1 ? "" : "es", report.peak ? ", peak " + format_bytes(*report.peak) : "",
                        analysis::describe_ending(report.run)));
        say_top_sites(report);
        say_survivors(report);
        for (const std::string& notice : report.notices) {
            say(notice);
        }
        const std::string name = capture.string();
        const std::string quoted = shell_join(std::array{name.starts_with('-') ? "./" + name : name});
        say(fmt::format("see more with: memtide open {0}   or: memtide report {0}", quoted));
    } catch (const std::exception& error) {
        say(error.what());
    }
}

}  // namespace memtide::cli
