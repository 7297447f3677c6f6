#include <fmt/core.h>

#include <algorithm>

#include "analysis/describe.hpp"
#include "cli/report_formats.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::cli {
namespace {

using analysis::GroupBy;
using analysis::SortBy;

constexpr std::size_t most_processes = 12;

/// All output goes through here, so no text from a capture can reach the terminal unescaped.
class Lines {
public:
    template <class... Values>
    void add(fmt::format_string<Values...> format, Values&&... values) {
        text_ += printable(fmt::format(format, std::forward<Values>(values)...)) + '\n';
    }
    const std::string& text() const { return text_; }

private:
    std::string text_;
};

std::string size_or_unknown(std::optional<Bytes> bytes) {
    return bytes ? format_bytes(*bytes) : "unknown";
}

void add_overview(Lines& lines, const analysis::Report& report) {
    const TimeRange range = report.query.range;
    const auto growth = [&](std::optional<Bytes> bytes) {
        return bytes && !report.query.is_moment() ? fmt::format(" ({})", format_growth(*bytes)) : "";
    };
    lines.add("{}", elide(report.run.command, 300));
    lines.add("{}, {}; peak footprint {}{}", format_time(report.run.duration), analysis::describe_ending(report.run),
              size_or_unknown(report.peak), report.pid ? fmt::format(" in process {}", report.pid->value) : "");
    lines.add("");
    if (report.query.is_moment()) {
        lines.add("At {}", format_time(range.to));
    } else {
        lines.add("From {} to {}", format_time(range.from), format_time(range.to));
    }
    lines.add("  footprint  {}{}", size_or_unknown(report.footprint), growth(report.footprint_growth));
    if (report.table.snapshots) {
        lines.add("  tracked    {}{}", format_bytes(report.table.total.live), growth(report.table.total.growth));
    }
    if (analysis::has_passing_peak(report) && report.query.sort_by != SortBy::Peak) {
        lines.add("  at peak    {}; --sort peak shows what held it", format_bytes(report.table.total.at_peak));
    }
    if (const std::string caveat = analysis::explain_coarse_snapshots(report); !caveat.empty()) {
        lines.add("  {}", caveat);
    }
    for (const auto& [gpu, peak] : report.gpus) {
        lines.add("  GPU {}      peak {} of {}, {}", gpu.id.value - 1, size_or_unknown(peak),
                  size_or_unknown(gpu.total), gpu.name);
    }
}

std::string describe_sizes(const analysis::Report& report, const analysis::Site& site) {
    const analysis::SiteSizes& sizes = site.sizes;
    std::string text = "size=" + format_bytes(sizes.live);
    if (sizes.error > Bytes{}) {
        text += " ±" + format_bytes(sizes.error);
    }
    if (!report.query.is_moment()) {
        text += fmt::format(" ({})", format_growth(sizes.growth));
    }
    text += ", count=" + format_count(sizes.blocks);
    if (sizes.blocks > 0) {
        text += ", average=" + format_bytes({sizes.live.count / sizes.blocks});
    }
    if (report.query.sort_by == SortBy::Peak) {
        text += ", at peak=" + format_bytes(sizes.at_peak);
    }
    if (report.query.sort_by == SortBy::Allocated) {
        text += fmt::format(", allocated={} in {} blocks", format_bytes(sizes.allocated),
                            format_count(sizes.allocated_blocks));
    }
    return text;
}

void add_stack(Lines& lines, const store::CaptureReader& capture, StackId stack) {
    for (const auto& [id, frame, is_site] : analysis::frames_of(capture, stack)) {
        lines.add("    {} {}", is_site ? '>' : ' ', analysis::describe(frame));
        for (const SourceLine& line : capture.source(id, frame.line, frame.line)) {
            lines.add("          {}", trim(line.text));
        }
    }
}

void add_sites(Lines& lines, const analysis::Report& report, const store::CaptureReader& capture) {
    const analysis::SiteTable& table = report.table;
    lines.add("");
    if (table.sites.empty()) {
        return lines.add("{}", analysis::explain_empty_table(report));
    }
    constexpr std::array<std::string_view, 5> rows{"lines", "functions", "files", "libraries", "stacks"};
    constexpr std::array<std::string_view, 4> orders{"growth", "live size", "size at the peak", "bytes allocated"};
    const GroupBy group_by = report.query.group_by;
    lines.add("Top {} by {} ({} of {})", rows.at(static_cast<std::size_t>(group_by)),
              orders.at(static_cast<std::size_t>(report.query.sort_by)), table.sites.size(), table.site_count);
    int rank = 0;
    for (const analysis::Site& site : table.sites) {
        const bool one_place = group_by == GroupBy::Line || group_by == GroupBy::Stack;
        lines.add("#{}: {}{}", ++rank, analysis::describe(site.place),
                  one_place ? fmt::format(" [{}]", analysis::describe(site.domain)) : "");
        lines.add("    {}", describe_sizes(report, site));
        if (group_by == GroupBy::Stack) {
            add_stack(lines, capture, site.heaviest);
        } else if (site.source) {
            lines.add("    > {}", trim(*site.source));
        }
    }
}

void add_processes(Lines& lines, const analysis::Report& report) {
    std::vector<const analysis::Process*> shown;

    for (const analysis::Process& process : report.processes) {
        shown.push_back(&process);
    }
    std::ranges::stable_sort(shown, std::greater{}, &analysis::Process::peak_rss);
    shown.resize(std::min(shown.size(), most_processes));
    std::ranges::sort(shown);
    lines.add("");
    lines.add("{:>8} {:>8} {:>10}  command", "pid", "parent", "peak RSS");
    for (const analysis::Process* process : shown) {
        lines.add("{:>8} {:>8} {:>10}  {}", process->pid.value,
                  process->parent ? std::to_string(process->parent_pid.value_or(Pid{}).value) : "",
                  size_or_unknown(process->peak_rss), elide(analysis::label_of(report.processes, *process), 70));
    }
    if (shown.size() < report.processes.size()) {
        lines.add("  and {} smaller processes", format_count(std::ssize(report.processes) - std::ssize(shown)));
    }
}

}  // namespace

std::string as_text(const analysis::Report& report, const store::CaptureReader& capture) {
    Lines lines;
    add_overview(lines, report);
    add_sites(lines, report, capture);
    add_processes(lines, report);
    if (!report.notices.empty()) {
        lines.add("");
    }
    for (const std::string& notice : report.notices) {
        lines.add("Note: {}", notice);
    }
    return lines.text();
}

}  // namespace memtide::cli
