#include "cli/recording.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "analysis/queries/describe.hpp"
#include "model/command_line.hpp"
#include "model/quantities.hpp"
#include "model/rank.hpp"
#include "model/text.hpp"
#include "system/proc/machine.hpp"
#include "system/proc/proc.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"
#include "wording/report_parts.hpp"
#include "wording/words.hpp"

namespace memtide::cli {
namespace {

namespace fs = std::filesystem;

/// A recording that ended before the job has not seen its processes end, so the kernel is asked.
bool is_running(const Image& image) {
    const auto stat = image.ended ? std::nullopt : system::Proc().stat(image.pid);
    return stat && !stat->dead && stat->start_ticks == image.start_ticks;
}

void say_survivors(const analysis::Report& report, std::span<const Image> images) {
    std::string pids;
    int count = 0;
    for (const analysis::Process& process : report.processes) {
        const auto runs = [&](const Image& image) { return image.pid == process.pid && is_running(image); };
        if (!process.ended && std::ranges::any_of(images, runs) && ++count <= 5) {
            pids += fmt::format("{}{} ({})", count > 1 ? ", " : "", process.pid.value, process.name);
        }
    }
    if (count > 0 && !report.run.attached && !report.run.is_imported()) {
        say(fmt::format("still running: {}{}", pids, count > 5 ? fmt::format(" and {} more", count - 5) : ""));
    }
}

void say_site(const std::string& size, const analysis::Site& site) {
    say(fmt::format("  {:>10}  {}  {}", size, analysis::short_place(site.place),
                    elide(site.source ? trim(*site.source) : site.place.function, 70)));
}

void say_growth(const analysis::Report& report) {
    const auto grew = [](const analysis::Site& site) { return site.sizes.clearly_grew(); };
    if (std::ranges::any_of(report.table.sites, grew)) {
        say(fmt::format("grew most from {} to {}:", format_time(report.query.range.from),
                        format_time(report.query.range.to)));
    }
    for (const analysis::Site& site : report.table.sites) {
        if (grew(site)) {
            say_site(format_growth(site.sizes.growth), site);
        }
    }
}

void say_diagnosis(const analysis::Diagnosis& diagnosis) {
    if (diagnosis.verdict != analysis::Verdict::Growing) {
        say(fmt::format("{}. {}", wording::describe(diagnosis.verdict), wording::explain(diagnosis)));
    }
    for (const analysis::Finding& finding : diagnosis.findings) {
        say(wording::text_of(finding).summary());
    }
    if (diagnosis.odd_rank) {
        say(wording::describe(*diagnosis.odd_rank));
    }
}

void say_passing_peak(const store::CaptureReader& capture, const analysis::SiteQuery& query) {
    const auto sites = analysis::make_report(capture, {.from = query.range.from,
                                                       .to = query.range.to,
                                                       .sort_by = analysis::SortBy::Peak,
                                                       .top = 20,
                                                       .filter = query.filter})
                           .table.sites;
    const auto passed = [](const analysis::Site& site) { return site.sizes.at_peak - site.sizes.live; };
    if (const auto most = std::ranges::max_element(sites, {}, passed); most != sites.end()) {
        say("held most at the peak, and freed again:");
        say_site(format_bytes(passed(*most)), *most);
    }
}

}  // namespace

std::string expand_name(std::string_view pattern, std::span<const std::string> environment) {
    const int rank = rank_in(environment).value_or(node_rank_in(environment).value_or(0));
    const std::map<std::string_view, std::string> values{
        {"%h", system::host_name()},
        {"%r", std::to_string(rank)},
        {"%p", std::to_string(getpid())},
        {"%t", fmt::format("{:%Y%m%d-%H%M%S}", fmt::localtime(std::time(nullptr)))},
        {"%%", "%"}};
    std::string name;
    while (!pattern.empty()) {
        const auto value = values.find(pattern.substr(0, 2));
        name += value != values.end() ? std::string_view(value->second) : pattern.substr(0, 1);
        pattern.remove_prefix(value != values.end() ? 2 : 1);
    }
    return name;
}

fs::path capture_path(const OutputArguments& output, std::span<const std::string> command,
                      std::span<const std::string> environment) {
    const auto rank = rank_in(environment);
    if (!output.file.empty()) {
        std::string name = expand_name(output.file, environment);
        if (rank && name == output.file) {
            say(
                fmt::format("this is rank {}, and no two ranks can share a capture: put %r into its name, as in -o "
                            "run-%h-%r.memtide",
                            *rank));
        }
        return name;
    }
    return job_name(command) + expand_name(rank ? "-%t-%h-rank%r.memtide" : "-%t.memtide", environment);
}

fs::path as_asked_for(const fs::path& written, const fs::path& asked) {
    std::error_code ignored;
    const fs::path name = fs::path(asked).replace_filename(written.filename());
    return fs::equivalent(name, written, ignored) ? name : written;
}

void print_summary(const fs::path& capture) noexcept {
    try {
        const store::CaptureReader reader(capture);
        const analysis::ReportRequest request{.top = 3, .filter = {.hidden = hidden_sites()}};
        const auto report = analysis::make_report(reader, request);
        const std::size_t count = report.processes.size();
        say(report.run.is_imported() || report.run.recordings > 1
                ? wording::describe_extent(report)
                : fmt::format("recorded {} of {} process{}{}; {}", format_time(report.run.duration), count,
                              count == 1 ? "" : "es", report.peak ? ", peak " + format_bytes(*report.peak) : "",
                              analysis::describe_ending(report.run)));
        const analysis::Diagnosis diagnosis = analysis::make_diagnosis(reader, request);
        say_diagnosis(diagnosis);
        if (diagnosis.verdict == analysis::Verdict::TooShort) {
            say_growth(report);
        }
        if (analysis::has_passing_peak(report) && diagnosis.findings.empty()) {
            say_passing_peak(reader, report.query);
        }
        say_survivors(report, reader.images());
        std::ranges::for_each(wording::notes_of(report, diagnosis), say);
        const std::string name = capture.string();
        const std::string quoted = shell_join(std::array{name.starts_with('-') ? "./" + name : name});
        say(fmt::format("see more with: memtide open {0}   or: memtide report {0}", quoted));
    } catch (const std::exception& error) {
        say(error.what());
    }
}

}  // namespace memtide::cli
