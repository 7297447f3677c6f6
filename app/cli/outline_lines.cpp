#include "cli/outline_lines.hpp"

#include <algorithm>

#include "model/quantities.hpp"
#include "wording/outline.hpp"
#include "wording/report_parts.hpp"

namespace memtide::cli {
namespace {

constexpr std::size_t most_groups = 8;

void add_period_table(wording::Lines& lines, std::string_view title, std::span<const analysis::PeriodRow> all,
                      std::span<const analysis::PeriodRow* const> shown) {
    if (shown.empty()) {
        return;
    }
    lines.add("");
    lines.add("{:>10} {:>10} {:>11}  {}{}", "time", "peak", "growth", title,
              shown.size() < all.size() ? fmt::format(" ({} of {})", shown.size(), format_count(std::ssize(all))) : "");
    for (const analysis::PeriodRow* row : shown) {
        lines.add("{:>10} {:>10} {:>11}  {}{}", format_time(row->length), wording::size_or_unknown(row->peak),
                  row->growth ? format_growth(*row->growth) : "", elide(row->name, 60),
                  row->count > 1 ? fmt::format(", {} times", format_count(row->count)) : "");
    }
}

}  // namespace

void add_periods(wording::Lines& lines, const analysis::PeriodTables& periods) {
    add_period_table(lines, "phase", periods.phases, wording::telling_phases(periods.phases));
    add_period_table(lines, "epoch", periods.epochs, wording::telling_epochs(periods.epochs));
}

void add_processes(wording::Lines& lines, std::span<const analysis::GroupRow> groups) {
    if (groups.empty()) {
        return;
    }
    const std::vector<const analysis::GroupRow*> shown = wording::largest_groups(groups, most_groups);
    lines.add("");
    lines.add("{:>8} {:>10} {:>10} {:>10} {:>10} {:>8}  process", "pid", "peak RSS", "private", "shared", "copied",
              "lives");
    for (const analysis::GroupRow* row : shown) {
        const auto& [group, each] = *row;
        const auto usual =
            each ? std::ranges::find(group.members, each->pid, &analysis::Process::pid) : group.members.begin();
        lines.add("{:>8} {:>10} {:>10} {:>10} {:>10} {:>8}  {}{}", usual->pid.value,
                  wording::size_or_unknown(usual->peak_rss), each ? format_bytes(each->own) : "",
                  each ? format_bytes(each->shared) : "", each && each->copied ? format_bytes(*each->copied) : "",
                  format_time(group.usual_lifetime), elide(group.name, 60),
                  group.members.size() > 1 ? fmt::format(" ({}), each", wording::count_members(group)) : "");
    }
    if (shown.size() < groups.size()) {
        lines.add("  and {} smaller kinds of process", format_count(std::ssize(groups) - std::ssize(shown)));
    }
    for (const analysis::GroupRow* row : shown) {
        lines.add_paragraph("", wording::explain_size(*row));
    }
}

}  // namespace memtide::cli
