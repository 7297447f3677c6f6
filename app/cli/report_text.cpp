#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/queries/describe.hpp"
#include "cli/outline_lines.hpp"
#include "cli/report_formats.hpp"
#include "cli/variable_lines.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"
#include "wording/holders.hpp"
#include "wording/lines.hpp"
#include "wording/peak.hpp"
#include "wording/report.hpp"
#include "wording/report_parts.hpp"
#include "wording/words.hpp"

namespace memtide::cli {
namespace {

using analysis::GroupBy;
using analysis::SortBy;

void add_heading(wording::Lines& lines, const analysis::Report& report) {
    lines.add("{}", elide(report.run.command, 300));
    lines.add("{}", wording::describe_extent(report));
}

void add_findings(wording::Lines& lines, const analysis::Diagnosis& diagnosis) {
    lines.add("");
    lines.add_paragraph(
        "", fmt::format("Verdict: {}. {}", wording::describe(diagnosis.verdict), wording::explain(diagnosis)));
    if (diagnosis.odd_rank) {
        lines.add_paragraph("", wording::describe(*diagnosis.odd_rank));
    }
    int rank = 0;
    for (const analysis::Finding& finding : diagnosis.findings) {
        const wording::FindingText text = wording::text_of(finding);
        lines.add("");
        lines.add_paragraph(fmt::format("{:>2}. ", ++rank),
                            fmt::format("{}{}{} ({} confidence)", text.headline, text.forecast.empty() ? "" : " ",
                                        text.forecast, name_of(finding.confidence)));
        for (const auto& [label, words, source] : text.rows) {
            lines.add_paragraph(fmt::format("    {:<9}", label), words);
            if (!source.empty()) {
                lines.add("    {:<9}> {}", "", source);
            }
        }
        for (const std::string& evidence : text.evidence) {
            lines.add_paragraph("    - ", evidence);
        }
    }
}

void add_peak(wording::Lines& lines, const analysis::Report& report, const analysis::Peak& peak, std::size_t most) {
    const wording::TellingParts parts = wording::telling_parts(peak, most);
    lines.add("");
    lines.add("{}", wording::headline_of(peak));
    std::vector<std::string> kinds;
    for (const auto& [category, bytes] : parts.categories) {
        kinds.push_back(fmt::format("{} {}", analysis::describe(category), format_bytes(bytes)));
    }
    lines.add_paragraph("By kind: ", fmt::format("{}", fmt::join(kinds, ", ")));
    if (peak.roles) {
        add_roles(lines, *peak.roles);
    }
    if (!parts.variables.empty()) {
        lines.add("{}", trim("By variable: " + wording::explain_variables(peak, report.run)));
    }
    const bool several =
        std::ranges::any_of(parts.variables, [&](const auto& row) { return row.pid != report.processes.front().pid; });
    for (const analysis::VariableRow& row : parts.variables) {
        add_variable(lines, row.variable, several ? row.pid : Pid{});
    }
    if (!parts.sites.empty()) {
        lines.add("By line:");
    }
    for (const analysis::Site& site : parts.sites) {
        lines.add("  {:>10}  {:<20}  {}", format_bytes(site.sizes.live), elide(analysis::short_place(site.place), 80),
                  elide(trim(site.source.value_or(site.place.function)), 80));
    }
    if (!parts.savings.empty()) {
        lines.add("To lower it, by up to:");
    }
    for (const analysis::Saving& saving : parts.savings) {
        lines.add_paragraph(fmt::format("  {:>10}  ", format_bytes(saving.bytes)), wording::describe(saving));
    }
}

void add_ledger(wording::Lines& lines, const analysis::Report& report) {
    const TimeRange range = report.query.range;
    lines.add("");
    if (report.query.is_moment()) {
        lines.add("At {}", format_time(range.to));
    } else {
        lines.add("From {} to {}", format_time(range.from), format_time(range.to));
    }
    for (const wording::LedgerRow& row : wording::ledger_rows(report)) {
        const std::string change =
            report.query.is_moment() ? "" : fmt::format(" {:>11}", row.growth ? format_growth(*row.growth) : "");
        lines.add("  {:<16} {:>10}{}   {}", (row.is_part ? "  " : "") + row.name, wording::size_or_unknown(row.bytes),
                  change, row.meaning);
    }
    if (analysis::has_passing_peak(report) && report.query.sort_by != SortBy::Peak) {
        lines.add("  at peak {}; --sort peak shows what held it", format_bytes(report.table.total.at_peak));
    }
    if (const std::string caveat = wording::explain_coarse_snapshots(report); !caveat.empty()) {
        lines.add("  {}", caveat);
    }
    for (const analysis::GpuSummary& gpu : report.gpus) {
        lines.add("  {}", wording::describe_peaks(gpu));
    }
    if (!report.after.device.is_gpu && !report.run.is_imported() &&
        std::ranges::any_of(report.gpus, [](const auto& gpu) { return gpu.allocated_peak.has_value(); })) {
        lines.add("  --device gpu shows the GPU's peak, ledger and lines");
    }
}

void add_ranks(wording::Lines& lines, const analysis::Diagnosis& diagnosis) {
    if (diagnosis.ranks.empty()) {
        return;
    }
    const bool gpus =
        std::ranges::any_of(diagnosis.ranks, [](const analysis::RankRow& row) { return row.gpu.has_value(); });
    const auto sizes = [](std::optional<Bytes> level, std::optional<Bytes> growth) {
        return fmt::format(" {:>10} {:>11}", wording::size_or_unknown(level), growth ? format_growth(*growth) : "");
    };
    lines.add("");
    lines.add("{:>8} {:>10} {:>11}{}", "rank", "memory", "growth",
              gpus ? fmt::format(" {:>10} {:>11}", "GPU", "growth") : "");
    for (const analysis::RankRow& row : diagnosis.ranks) {
        lines.add("{:>8}{}{}{}{}", row.rank, sizes(row.footprint, row.growth),
                  gpus ? sizes(row.gpu, row.gpu_growth) : "", row.host.empty() ? "" : "  " + row.host,
                  diagnosis.odd_rank && diagnosis.odd_rank->rank == row.rank ? "  <- differs" : "");
    }
}

void add_segments(wording::Lines& lines, const analysis::Report& report) {
    constexpr std::size_t most_segments = 5;
    const auto& rows = report.segments;
    if (report.after.categories[Category::Shared].value_or(Bytes{mib}).count < mib || report.after.device.is_gpu ||
        rows.empty()) {
        return;
    }
    const auto users = [](std::string_view verb, std::span<const Pid> pids) {
        return pids.empty() ? ""
                            : fmt::format(", {} by {}{}", verb, pids.front().value,
                                          pids.size() > 1 ? fmt::format(" and {} more", pids.size() - 1) : "");
    };
    lines.add("");
    lines.add("Shared segments ({} of {})", std::min(rows.size(), most_segments), format_count(std::ssize(rows)));
    for (const analysis::SegmentRow& row : std::span(rows).first(std::min(rows.size(), most_segments))) {
        const std::string used = users("mapped", row.mapped_by) + users("held", row.held_by);
        lines.add("  {:>10}  {}{}{}{}", format_bytes(row.segment.size), elide(row.segment.name, 80),
                  row.segment.unlinked ? " (unlinked)" : "",
                  row.creator ? fmt::format(", made by {}", row.creator->value) : "",
                  used.empty() ? ", not in use" : used);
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
    text += report.knows_blocks() ? ", count=" + format_count(sizes.blocks) : "";
    if (sizes.blocks > 0) {
        text += ", average=" + format_bytes({sizes.live.count / sizes.blocks});
    }
    if (report.query.sort_by == SortBy::Peak) {
        text += ", at peak=" + format_bytes(sizes.at_peak);
    }
    if (report.query.sort_by == SortBy::Allocated && !report.knows_allocated()) {
        text += ", allocated=unknown";
    } else if (report.query.sort_by == SortBy::Allocated) {
        text += fmt::format(", allocated={} in {} blocks", format_bytes(sizes.allocated),
                            format_count(sizes.allocated_blocks));
    }
    return text;
}

void add_stack(wording::Lines& lines, const store::CaptureReader& capture, StackId stack) {
    for (const auto& [id, frame, is_site] : analysis::frames_of(capture, stack)) {
        lines.add("    {} {}", is_site ? '>' : ' ', analysis::describe(frame));
        for (const SourceLine& line : capture.source(id, frame.line, frame.line)) {
            lines.add("          {}", trim(line.text));
        }
    }
}

void add_sites(wording::Lines& lines, const analysis::Report& report, const store::CaptureReader& capture) {
    const analysis::SiteTable& table = report.table;
    lines.add("");
    if (table.sites.empty()) {
        return lines.add("{}", wording::explain_empty_table(report));
    }
    const GroupBy group_by = report.query.group_by;
    const auto sites = wording::telling_sites(report);
    if (sites.empty()) {
        return lines.add("No line grew by more than the noise. --sort live shows what holds the memory.");
    }
    lines.add("{}", wording::title_of_sites(report));
    int rank = 0;
    for (const analysis::Site& site : sites) {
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

/// Registries that fill during imports are small, and a finding has named its own holder.
void add_holders(wording::Lines& lines, const analysis::Report& report, const analysis::Diagnosis& diagnosis) {
    std::vector<analysis::HolderRow> rows = report.holders;
    std::erase_if(rows, [&](const analysis::HolderRow& row) {
        const bool is_named = std::ranges::any_of(diagnosis.findings, [&](const analysis::Finding& finding) {
            return finding.holder && finding.holder->row.holder.id == row.holder.id;
        });
        const bool is_small = row.size().count < ((row.holder.traits & BelongsToLibrary) != 0 ? 4 * mib : mib) &&
                              (row.holder.traits & HasGraph) == 0;
        return is_named || is_small || (row.growth <= 0 && !report.query.is_moment());
    });
    const std::size_t count = std::min(rows.size(), report.query.top);
    if (count > 0) {
        lines.add("");
        lines.add("{}Python containers that have grown ({} of {})",
                  diagnosis.findings.empty() || !diagnosis.findings.front().holder ? "" : "Other ", count, rows.size());
    }
    for (const analysis::HolderRow& row : std::span(rows).first(count)) {
        lines.add("  {:>10}  {}{}", (row.holder.traits & HasGraph) != 0 ? "a graph" : format_bytes(row.size()),
                  elide(row.holder.path(), 200),
                  report.processes.size() > 1 ? fmt::format(" (pid {})", row.pid.value) : "");
        lines.add("  {:>10}  {} of {}; {} since {}", "", elide(row.holder.type, 40), wording::describe_items(row),
                  row.holder.has(IsMeasuredInBytes) ? format_growth({row.growth})
                                                    : (row.growth < 0 ? "" : "+") + format_count(row.growth),
                  format_time(row.lengths.front().time));
    }
    if (!report.types.empty() && !report.after.device.is_gpu && report.types.front().growth.count >= 4 * mib &&
        (diagnosis.findings.empty() || !diagnosis.findings.front().holder)) {
        lines.add("");
        lines.add("Python types by growth, between the first census and the last");
        for (const auto& [amount, growth] :
             std::span(report.types).first(std::min<std::size_t>(report.types.size(), 5))) {
            lines.add("  {:>10} {:>11}  {} × {}", format_bytes(amount.bytes), format_growth(growth),
                      format_count(amount.objects), elide(amount.type, 80));
        }
    }
}

}  // namespace

std::string as_text(const analysis::FullReport& full, const store::CaptureReader& capture) {
    const auto& [report, diagnosis, peak, periods, groups] = full;
    wording::Lines lines;
    add_heading(lines, report);
    add_findings(lines, diagnosis);
    if (peak && (peak->balance.has_ledger() || !peak->sites.empty())) {
        // A finding has said what matters most.
        add_peak(lines, report, *peak,
                 diagnosis.verdict == analysis::Verdict::Growing ? std::min<std::size_t>(report.query.top, 3)
                                                                 : report.query.top);
    }
    add_ledger(lines, report);
    add_periods(lines, periods);
    add_ranks(lines, diagnosis);
    add_sites(lines, report, capture);
    add_holders(lines, report, diagnosis);
    add_segments(lines, report);
    add_processes(lines, groups);
    const std::vector<std::string> notes = wording::notes_of(report, diagnosis);
    if (!notes.empty()) {
        lines.add("");
    }
    for (const std::string& note : notes) {
        lines.add("Note: {}", note);
    }
    return lines.text();
}

}  // namespace memtide::cli
