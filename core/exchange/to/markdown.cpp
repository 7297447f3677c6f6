#include <algorithm>
#include <utility>

#include "analysis/queries/describe.hpp"
#include "exchange/to/writers.hpp"
#include "model/quantities.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"
#include "wording/lines.hpp"
#include "wording/outline.hpp"
#include "wording/peak.hpp"
#include "wording/report_parts.hpp"
#include "wording/words.hpp"

namespace memtide::exchange {
namespace {

/// Between more backticks than it holds in a row. In a table, a bar would end the cell even there.
std::string code(std::string_view raw, bool in_table = false) {
    std::string fence = "`";
    std::string text;
    for (const char letter : trim(raw)) {
        text += in_table && letter == '|' ? "\\|" : std::string(1, letter);
        fence += text.ends_with(fence) ? "`" : "";
    }
    const std::string padding = fence.size() > 1 ? " " : "";
    return text.empty() ? "" : fence + padding + text + padding + fence;
}

/// Nothing in it becomes markup, and no word a link or a mention.
std::string prose(std::string_view raw) {
    std::string text;
    while (!raw.empty()) {
        // Findings put the names of variables into backticks.
        const std::size_t closing = raw.starts_with('`') ? raw.find('`', 1) : std::string_view::npos;
        const std::string_view word =
            raw.substr(0, closing != std::string_view::npos ? closing + 1 : std::max<std::size_t>(raw.find(' '), 1));
        raw.remove_prefix(word.size());
        if (closing != std::string_view::npos && closing > 1 && (raw.empty() || raw.front() != '`')) {
            text += word;
        } else if (word.find_first_of("@#`") != std::string_view::npos || mentions_text(word, "://") ||
                   mentions_text(word, "www.")) {
            text += code(word) + (raw.empty() || raw.starts_with(' ') ? "" : " ");
        } else {
            for (const char letter : word) {
                text.append(std::string_view("\\*_[]<>|~&$").find(letter) != std::string_view::npos ? 1 : 0, '\\')
                    .push_back(letter);
            }
        }
    }
    return text;
}

std::string growth_or_blank(std::optional<Bytes> growth) {
    return growth ? format_growth(*growth) : "";
}

void add_heading(wording::Lines& lines, std::string_view title) {
    lines.add("");
    lines.add("### {}", title);
    lines.add("");
}

void add_findings_section(wording::Lines& lines, const analysis::Diagnosis& diagnosis) {
    lines.add("");
    lines.add(
        "**Verdict: {}.** {}", wording::describe(diagnosis.verdict),
        prose(wording::explain(diagnosis) + (diagnosis.odd_rank ? " " + wording::describe(*diagnosis.odd_rank) : "")));
    for (const analysis::Finding& finding : diagnosis.findings) {
        const wording::FindingText text = wording::text_of(finding);
        add_heading(lines, fmt::format("{} ({} confidence)", prose(text.headline), name_of(finding.confidence)));
        if (!text.forecast.empty()) {
            lines.add("{}", prose(text.forecast));
            lines.add("");
        }
        for (const auto& [label, words, source] : text.rows) {
            lines.add("- **{}:** {}{}", label, prose(words), source.empty() ? "" : " " + code(source));
        }
        for (const std::string& evidence : text.evidence) {
            lines.add("- {}", prose(evidence));
        }
    }
}

void add_peak_section(wording::Lines& lines, const analysis::Peak& peak) {
    constexpr std::size_t most_rows = 5;
    const wording::TellingParts parts = wording::telling_parts(peak, most_rows);
    if (parts.variables.empty() && parts.sites.empty()) {
        return;
    }
    add_heading(lines, prose(wording::headline_of(peak)));
    lines.add("| By | Part | Size |");
    lines.add("|---|---|--:|");
    for (const auto& [category, bytes] : parts.categories) {
        lines.add("| kind | {} | {} |", analysis::describe(category), format_bytes(bytes));
    }
    for (const Role role : peak.roles ? std::span<const Role>(all_roles) : std::span<const Role>{}) {
        lines.add("| role | {} | {} |", wording::describe(role), format_bytes((*peak.roles)[role]));
    }
    for (const analysis::VariableRow& row : parts.variables) {
        lines.add("| variable | {} | {} |", code(elide(row.variable.path(), 160), true),
                  prose(wording::size_of(row.variable)));
    }
    for (const analysis::Site& site : parts.sites) {
        lines.add("| line | {} | {} |", code(elide(analysis::short_place(site.place), 80), true),
                  format_bytes(site.sizes.live));
    }
    for (const analysis::Saving& saving : parts.savings) {
        lines.add("");
        lines.add("**To save up to {}:** {}", format_bytes(saving.bytes), prose(wording::describe(saving)));
    }
}

void add_ledger_section(wording::Lines& lines, const analysis::Report& report) {
    const TimeRange range = report.query.range;
    add_heading(lines, report.query.is_moment()
                           ? "At " + format_time(range.to)
                           : fmt::format("From {} to {}", format_time(range.from), format_time(range.to)));
    lines.add("| Memory | Size | Growth | What it is |");
    lines.add("|---|--:|--:|---|");
    for (const wording::LedgerRow& row : wording::ledger_rows(report)) {
        lines.add("| {0}{1}{0} | {2} | {3} | {4} |", row.is_part ? "" : "**", row.name,
                  wording::size_or_unknown(row.bytes), growth_or_blank(row.growth),
                  report.run.is_imported() ? code(row.meaning, true) : row.meaning);
    }
    for (const analysis::GpuSummary& gpu : report.gpus) {
        lines.add("");
        lines.add("{}", prose(wording::describe_peaks(gpu)));
    }
}

void add_periods_section(wording::Lines& lines, std::string_view title,
                         std::span<const analysis::PeriodRow* const> rows) {
    if (rows.empty()) {
        return;
    }
    add_heading(lines, title);
    lines.add("| Name | Times | Time | Peak | Growth |");
    lines.add("|---|--:|--:|--:|--:|");
    for (const analysis::PeriodRow* row : rows) {
        lines.add("| {} | {} | {} | {} | {} |", code(elide(row->name, 60), true), format_count(row->count),
                  format_time(row->length), wording::size_or_unknown(row->peak), growth_or_blank(row->growth));
    }
}

void add_workers_section(wording::Lines& lines, std::span<const analysis::GroupRow> groups) {
    bool has_heading = false;
    for (const analysis::GroupRow& row : groups) {
        if (const std::string text = wording::explain_size(row); !text.empty()) {
            if (!std::exchange(has_heading, true)) {
                add_heading(lines, "Workers");
            }
            lines.add("- {}", prose(fmt::format("{} There were {}.", text, wording::count_members(row.group))));
        }
    }
}

void add_ranks_section(wording::Lines& lines, const analysis::Diagnosis& diagnosis) {
    if (diagnosis.ranks.empty()) {
        return;
    }
    add_heading(lines, "Ranks");
    lines.add("| Rank | Host | Memory | Growth |");
    lines.add("|--:|---|--:|--:|");
    for (const analysis::RankRow& row : diagnosis.ranks) {
        lines.add("| {} | {} | {} | {} |", row.rank, code(row.host, true), wording::size_or_unknown(row.footprint),
                  growth_or_blank(row.growth));
    }
}

void add_sites_section(wording::Lines& lines, const analysis::Report& report, const store::CaptureReader& capture) {
    if (wording::telling_sites(report).empty()) {
        return;
    }
    add_heading(lines, wording::title_of_sites(report));
    lines.add("| Site | Live | Growth | Blocks | Source |");
    lines.add("|---|--:|--:|--:|---|");
    for (const analysis::Site& site : wording::telling_sites(report)) {
        const std::string function = site.place.function.empty() ? "" : " in " + elide(site.place.function, 80);
        lines.add("| {} | {} | {} | {} | {} |", code(analysis::short_place(site.place) + function, true),
                  format_bytes(site.sizes.live), format_growth(site.sizes.growth),
                  report.knows_blocks() ? format_count(site.sizes.blocks) : "",
                  code(elide(trim(site.source.value_or("")), 100), true));
    }
    add_heading(lines, "The first site's heaviest stack, innermost first");
    constexpr std::size_t most_frames = 25;
    const std::vector<analysis::StackFrame> frames = analysis::frames_of(capture, report.table.sites.front().heaviest);
    for (const analysis::StackFrame& each : std::span(frames).first(std::min(frames.size(), most_frames))) {
        // Indented code has no end that a name could imitate.
        lines.add("    {} {} {}", each.is_site ? '>' : ' ', analysis::short_place(each.frame),
                  elide(each.frame.function, 100));
    }
}

/// What a maintainer asks for first.
void add_setting(wording::Lines& lines, const analysis::Report& report, const analysis::Diagnosis& diagnosis,
                 const store::CaptureReader& capture) {
    add_heading(lines, "Setting");
    std::string versions = "memtide " + report.run.memtide_version;
    if (const auto python =
            std::ranges::find_if(report.processes, [](const auto& each) { return !each.python_version.empty(); });
        python != report.processes.end()) {
        versions += ", Python " + python->python_version;
    }
    for (const Component& component : capture.components()) {
        versions += component.version.find('.') != std::string::npos
                        ? fmt::format(", {} {}", component.name, component.version)
                        : "";
    }
    lines.add("- {}", prose(elide(versions, 1000)));
    std::string settings = report.run.allocator_settings;
    std::ranges::replace(settings, '\n', ' ');
    if (!settings.empty()) {
        lines.add("- Allocator: {}", code(settings));
    }
    for (const std::string& note : wording::notes_of(report, diagnosis)) {
        lines.add("- Note: {}", prose(note));
    }
}

}  // namespace

std::string to_markdown(const analysis::FullReport& full, const store::CaptureReader& capture) {
    const auto& [report, diagnosis, peak, periods, groups] = full;
    wording::Lines lines;
    lines.add("## Memory of {}", code(elide(analysis::short_command(report.run.command), 200)));
    lines.add("");
    lines.add("{}", prose(wording::describe_extent(report)));
    add_findings_section(lines, diagnosis);
    if (peak) {
        add_peak_section(lines, *peak);
    }
    add_ledger_section(lines, report);
    add_periods_section(lines, "Phases", wording::telling_phases(periods.phases));
    add_periods_section(lines, "Epochs", wording::telling_epochs(periods.epochs));
    add_workers_section(lines, groups);
    add_ranks_section(lines, diagnosis);
    add_sites_section(lines, report, capture);
    add_setting(lines, report, diagnosis, capture);
    return lines.text();
}

}  // namespace memtide::exchange
