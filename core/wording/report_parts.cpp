#include "wording/report_parts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "wording/diagnosis.hpp"

namespace memtide::wording {
namespace {

template <class Row>
std::vector<const Row*> pointers_to(std::span<const Row> rows) {
    std::vector<const Row*> pointers;
    std::ranges::transform(rows, std::back_inserter(pointers), [](const Row& row) { return &row; });
    return pointers;
}

}  // namespace

std::string size_or_unknown(std::optional<Bytes> bytes) {
    return bytes ? format_bytes(*bytes) : "unknown";
}

std::string describe_extent(const analysis::Report& report) {
    const RunInfo& run = report.run;
    std::string text = fmt::format("{}, {}{}", format_time(run.duration),
                                   run.recordings > 1 ? fmt::format("{} captures, ", run.recordings) : "",
                                   analysis::describe_ending(run));
    text +=
        report.peak || !run.is_imported()
            ? (report.after.device.is_gpu ? "; peak GPU memory " : "; peak footprint ") + size_or_unknown(report.peak)
            : "";
    if (!report.pids.empty()) {
        text += fmt::format(" in process {}{}", report.pids.front().value,
                            report.pids.size() > 1 ? fmt::format(" and {} more", report.pids.size() - 1) : "");
    }
    return text;
}

std::string describe_peaks(const analysis::GpuSummary& summary) {
    const auto& [gpu, peak, job_peak, allocated_peak, others] = summary;
    std::string text = fmt::format("GPU {}: peak {}", gpu.id.value - 1, size_or_unknown(peak ? peak : job_peak));
    text += gpu.total ? " of " + format_bytes(*gpu.total) : "";
    text += peak && job_peak ? " (this job " + format_bytes(*job_peak) + ")" : "";
    text += allocated_peak ? ", " + format_bytes(*allocated_peak) + " allocated" : "";
    text += others > Bytes{mib} ? ", with " + format_bytes(*others) + " in other processes" : "";
    return text + (gpu.name.empty() ? "" : ", " + gpu.name);
}

std::span<const analysis::Site> telling_sites(const analysis::Report& report) {
    const std::vector<analysis::Site>& sites = report.table.sites;
    const auto tells = [&](const analysis::Site& site) {
        const Bytes growth = site.sizes.growth;
        return report.query.sort_by != analysis::SortBy::Growth ||
               (growth.count > 2 * site.sizes.growth_error.count &&
                growth.count > sites.front().sizes.growth.count / 100);
    };
    return {sites.begin(), std::find_if(sites.rbegin(), sites.rend(), tells).base()};
}

std::string title_of_sites(const analysis::Report& report) {
    constexpr std::array<std::string_view, 5> rows{"lines", "functions", "files", "libraries", "stacks"};
    constexpr std::array<std::string_view, 4> orders{"growth", "live size", "size at the peak", "bytes allocated"};
    return fmt::format("Top {} by {} ({} of {})", rows.at(static_cast<std::size_t>(report.query.group_by)),
                       orders.at(static_cast<std::size_t>(report.query.sort_by)), telling_sites(report).size(),
                       report.table.site_count);
}

TellingParts telling_parts(const analysis::Peak& peak, std::size_t most) {
    const Bytes least{std::max(mib, peak.bytes.count / 50)};
    const auto first_of = [&](const auto& rows, auto size_of) {
        const auto count = static_cast<std::size_t>(
            std::ranges::count_if(rows, [&](const auto& row) { return size_of(row) >= least; }));
        return std::span(rows).first(std::min(count, most));
    };
    TellingParts parts{.variables = first_of(peak.variables.rows, [](const auto& row) { return row.variable.bytes; }),
                       .sites = first_of(peak.sites, [](const auto& site) { return site.sizes.live; }),
                       .savings = first_of(peak.savings, [](const auto& saving) { return saving.bytes; })};
    for (const Category category : peak.balance.kinds()) {
        if (const auto bytes = peak.balance.categories[category]; bytes >= least) {
            parts.categories.emplace_back(category, *bytes);
        }
    }
    std::ranges::stable_sort(parts.categories, std::greater{}, [](const auto& each) { return each.second; });
    return parts;
}

std::vector<const analysis::PeriodRow*> telling_phases(std::span<const analysis::PeriodRow> phases) {
    constexpr std::size_t most_of_each = 4;
    if (phases.size() - static_cast<std::size_t>(std::ranges::count(phases, "imports", &analysis::PeriodRow::name)) <
        2) {
        return {};
    }
    std::vector<const analysis::PeriodRow*> rows = pointers_to(phases);
    std::ranges::stable_sort(rows, std::greater{}, &analysis::PeriodRow::length);
    const auto rest = std::span(rows).subspan(std::min(rows.size(), most_of_each));
    std::ranges::stable_sort(rest, std::greater{}, &analysis::PeriodRow::growth);
    rows.resize(std::min(rows.size(), 2 * most_of_each));
    std::ranges::sort(rows);
    return rows;
}

std::vector<const analysis::PeriodRow*> telling_epochs(std::span<const analysis::PeriodRow> epochs) {
    constexpr std::ptrdiff_t most_at_each_end = 3;
    std::vector<const analysis::PeriodRow*> rows = pointers_to(epochs);
    if (std::ssize(rows) > 2 * most_at_each_end + 1) {
        rows.erase(rows.begin() + most_at_each_end, rows.end() - most_at_each_end);
    }
    return rows;
}

std::vector<const analysis::GroupRow*> largest_groups(std::span<const analysis::GroupRow> groups, std::size_t most) {
    std::vector<const analysis::GroupRow*> rows = pointers_to(groups);
    std::ranges::stable_sort(rows, std::greater{}, [](const analysis::GroupRow* row) {
        return std::ranges::max(row->group.members, {}, &analysis::Process::peak_rss).peak_rss;
    });
    rows.resize(std::min(rows.size(), most));
    std::ranges::sort(rows);
    return rows;
}

std::vector<std::string> notes_of(const analysis::Report& report, const analysis::Diagnosis& diagnosis) {
    std::vector<std::string> notes = report.notices;
    std::ranges::move(remarks_of(diagnosis), std::back_inserter(notes));
    return notes;
}

std::vector<LedgerRow> ledger_rows(const analysis::Report& report) {
    const bool imported = report.run.is_imported();
    std::vector<LedgerRow> rows;
    if (report.after.footprint || !imported) {
        rows.push_back({"footprint", false, report.after.footprint,
                        analysis::growth_between(report.before.footprint, report.after.footprint),
                        analysis::describe_footprint(report.run, report.after.device)});
    }
    LedgerRow small{"Other", true, Bytes{}, Bytes{}, "kinds that hold under 2% each; --json has all"};
    for (const Category category : report.after.kinds()) {
        const auto before = report.before.categories[category];
        const auto after = report.after.categories[category];
        const Bytes larger{std::max(std::abs(before.value_or(Bytes{}).count), std::abs(after.value_or(Bytes{}).count))};
        if ((imported && larger == Bytes{}) || (report.after.device.is_gpu && !after)) {
            continue;
        }
        if (after && larger.count < std::max(mib, report.after.footprint->count / 50) && !imported &&
            !report.after.device.is_gpu) {
            small.bytes = *small.bytes + *after;
            small.growth = *small.growth + *after - before.value_or(Bytes{});
        } else {
            rows.push_back({std::string(analysis::describe(category)), true, after,
                            analysis::growth_between(before, after),
                            std::string(imported && category == Category::Unexplained ? "what tracemalloc could not see"
                                        : after                                       ? analysis::explain(category)
                                                : "counted in the two above: it takes stacks to tell")});
        }
    }
    if (small.bytes != Bytes{} || small.growth != Bytes{}) {
        rows.push_back(std::move(small));
    }
    if (report.table.snapshots) {
        rows.push_back(
            {"tracked", false, report.table.total.live, report.table.total.growth, "what the sites below account for"});
    }
    return rows;
}

}  // namespace memtide::wording
