#include "wording/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"

namespace memtide::wording {

std::string explain_coarse_snapshots(const analysis::Report& report) {
    const TimeRange range = report.query.range;
    const TimeRange used = report.table.snapshots.value_or(range);
    if (std::max(range.from - used.from, range.to - used.to) <=
        std::max<Time>(std::chrono::seconds(2), range.length() / 20)) {
        return {};
    }
    if (used.from == used.to) {
        return fmt::format("The sites come from the nearest earlier snapshot, at {}.", format_time(used.to));
    }
    return fmt::format("Sites compare the snapshots at {} and {}.", format_time(used.from), format_time(used.to));
}

std::string explain_empty_table(const analysis::Report& report) {
    if (report.run.is_imported() && !report.table.snapshots) {
        return "The imported files hold no stacks for this, so there are no sites. Record with 'memtide run' to get "
               "them.";
    }
    if (report.run.attached && !report.run.was_injected()) {
        return "A plain attach only reads counters, so there are no sites. Attach with --inject to get them.";
    }
    if (report.run.detail == Detail::Counters) {
        return "This was recorded with --no-stacks, so there are no sites. Record without it to get them.";
    }
    if (std::ranges::none_of(report.processes, &analysis::Process::probed)) {
        return "The probe was not loaded here, so there are no sites. The notices say why.";
    }
    if (report.after.device.is_gpu && !report.table.snapshots) {
        return "Only the driver's totals are known, since memtide sees into no allocator on a GPU but PyTorch's.";
    }
    const analysis::SiteFilter& filter = report.query.filter;
    const auto has_domain = [&](Domain domain) { return category_of(domain) == filter.category; };
    if (filter.category &&
        std::ranges::none_of(std::array{Domain::Heap, Domain::Python, Domain::Mapping, Domain::Shared, Domain::Gpu},
                             has_domain)) {
        return fmt::format("{} has no sites, since no line of code allocates it: it is {}.",
                           analysis::describe(*filter.category), analysis::explain(*filter.category));
    }
    if (filter.category || !filter.text.empty() || report.table.hidden) {
        return "No site passes the filter. Widen it, or show the hidden sites.";
    }
    return report.run.detail == Detail::Exact ? "Nothing was live here. Choose another time or process."
                                              : "No sampled block was live here. Choose another time or process, or "
                                                "record small programs with --exact.";
}

}  // namespace memtide::wording
