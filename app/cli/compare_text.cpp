#include "analysis/queries/describe.hpp"
#include "cli/compare_formats.hpp"
#include "model/quantities.hpp"
#include "wording/comparison.hpp"
#include "wording/finding.hpp"
#include "wording/lines.hpp"
#include "wording/words.hpp"

namespace memtide::cli {
namespace {

void add_run(wording::Lines& lines, std::string_view name, const analysis::ComparedRun& run, bool at_peak) {
    lines.add("{:<7} {}", name, elide(run.run.command, 200));
    lines.add("        {}, {}; {}; taken at {}{}", format_time(run.run.duration), analysis::describe_ending(run.run),
              wording::describe(run.diagnosis.verdict), format_time(run.at), at_peak ? ", its peak" : "");
    for (const analysis::Finding& finding : run.diagnosis.findings) {
        const wording::FindingText text = wording::text_of(finding);
        lines.add_paragraph("        - ", text.headline + " " + text.cause);
    }
}

void add_change(wording::Lines& lines, std::optional<Bytes> before, std::optional<Bytes> after, std::string_view name) {
    const auto size = [](std::optional<Bytes> bytes) { return bytes ? format_bytes(*bytes) : "unknown"; };
    const auto change = analysis::growth_between(before, after);
    lines.add("{:>10} {:>10} {:>11}  {}", size(before), size(after), change ? format_growth(*change) : "", name);
}

void add_ledger(wording::Lines& lines, const analysis::Comparison& comparison) {
    const analysis::ComparedRun& before = comparison.before;
    const analysis::ComparedRun& after = comparison.after;
    lines.add("{:>10} {:>10} {:>11}", "before", "after", "change");
    if (!comparison.is_one_run) {
        add_change(lines, before.peak, after.peak, "peak");
    }
    add_change(lines, before.balance.footprint, after.balance.footprint, "footprint");
    for (const Category category : categories_of(after.balance.device)) {
        const auto earlier = before.balance.categories[category];
        const auto later = after.balance.categories[category];
        if (earlier > Bytes{} || later > Bytes{}) {
            add_change(lines, earlier, later, fmt::format("  {}", analysis::describe(category)));
        }
    }
}

void add_sites(wording::Lines& lines, const analysis::Comparison& comparison) {
    lines.add("");
    lines.add("Sites by change ({} of {}); ~ is within sampling error", comparison.sites.size(), comparison.site_count);
    for (const analysis::SiteChange& site : comparison.sites) {
        const std::string place = analysis::short_place(site.place);
        const std::string earlier = analysis::short_place(site.earlier_place.value_or(site.place));
        add_change(lines, Bytes{site.tally.before.bytes}, Bytes{site.tally.after.bytes},
                   fmt::format("{} {}{}  {}", analysis::is_significant(site.tally) ? ' ' : '~', place,
                               earlier == place ? "" : " (was " + earlier + ")",
                               elide(site.source.empty() ? site.place.function : trim(site.source), 70)));
    }
}

void add_variables(wording::Lines& lines, std::span<const analysis::VariableChange> variables, bool at_peaks) {
    constexpr std::size_t most_variables = 10;
    lines.add("");
    lines.add("Variables{}, by change", at_peaks ? " at the peaks" : "");
    for (const analysis::VariableChange& each : variables.first(std::min(variables.size(), most_variables))) {
        add_change(lines, each.before, each.after, fmt::format("{} ({})", elide(each.path, 200), elide(each.type, 40)));
    }
}

void add_period_changes(wording::Lines& lines, std::string_view kind, std::span<const analysis::PeriodChange> changes) {
    constexpr std::size_t most_rows = 6;
    if (changes.size() < 2) {
        return;
    }
    lines.add("");
    lines.add("The peak of each {} that both runs have", kind);
    for (std::size_t row = 0; row < std::min(changes.size(), most_rows); ++row) {
        // Of many, they are spread from the first to the last.
        const analysis::PeriodChange& change =
            changes[changes.size() <= most_rows ? row : row * (changes.size() - 1) / (most_rows - 1)];
        add_change(lines, change.before.peak, change.after.peak, elide(change.before.name, 60));
    }
}

void add_holders(wording::Lines& lines, std::span<const analysis::HolderChange> holders) {
    constexpr std::size_t most_holders = 10;
    const auto items = [](std::optional<std::int64_t> count) { return count ? format_count(*count) : "-"; };
    lines.add("");
    lines.add("Items in Python containers (- where one was not seen to grow)");
    for (const analysis::HolderChange& holder : holders.first(std::min(holders.size(), most_holders))) {
        lines.add("{:>10} {:>10}  {} ({})", items(holder.before_items), items(holder.after_items),
                  elide(holder.path, 200), elide(holder.type, 40));
    }
}

}  // namespace

std::string as_text(const analysis::Comparison& comparison) {
    wording::Lines lines;
    lines.add_paragraph("", wording::summarise(comparison));
    lines.add("");
    if (!comparison.is_one_run) {
        add_run(lines, "Before", comparison.before, comparison.at_peaks);
        add_run(lines, "After", comparison.after, comparison.at_peaks);
        lines.add("");
    }
    add_ledger(lines, comparison);
    add_period_changes(lines, "phase", comparison.phases);
    add_period_changes(lines, "epoch", comparison.epochs);
    if (!comparison.variables.empty()) {
        add_variables(lines, comparison.variables, !comparison.is_one_run);
    }
    if (!comparison.sites.empty()) {
        add_sites(lines, comparison);
    }
    if (!comparison.holders.empty()) {
        add_holders(lines, comparison.holders);
    }
    if (!comparison.is_one_run) {
        lines.add("");
        lines.add("{}",
                  comparison.differences.empty() ? "Command, Python and libraries are the same." : "What differed");
    }
    for (const analysis::Difference& difference : comparison.differences) {
        lines.add("  {}: {}  ->  {}", difference.what, elide(difference.before, 200), elide(difference.after, 200));
    }
    for (const std::string& notice : comparison.notices) {
        lines.add("Note: {}", notice);
    }
    return lines.text();
}

}  // namespace memtide::cli
