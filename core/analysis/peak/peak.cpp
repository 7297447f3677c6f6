#include "analysis/peak/peak.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/peak/moment.hpp"
#include "analysis/queries/outline.hpp"

namespace memtide::analysis {
namespace {

double sum_of_sizes(std::span<const VariableRow> rows) {
    double sum = 0;
    for (const VariableRow& row : rows) {
        sum += static_cast<double>(row.variable.bytes.count);
    }
    return sum;
}

/// Estimates can overshoot, and each process counts a file or a segment that they share. Where that cannot fit, the
/// first of such rows stands for the others.
void fit_within(std::vector<VariableRow>& rows, Bytes limit) {
    if (sum_of_sizes(rows) > static_cast<double>(limit.count)) {
        std::set<std::pair<std::string, std::optional<std::int64_t>>> seen;
        std::erase_if(rows, [&](const VariableRow& row) {
            return row.variable.has(IsInSharedPages) && !seen.emplace(row.variable.path(), row.variable.length).second;
        });
    }
    const double sum = sum_of_sizes(rows);
    for (VariableRow& row : sum > static_cast<double>(limit.count) ? std::span(rows) : std::span<VariableRow>{}) {
        row.variable.bytes.count = static_cast<std::int64_t>(static_cast<double>(row.variable.bytes.count) *
                                                             static_cast<double>(limit.count) / sum);
        row.variable.traits |= IsEstimated;
    }
}

}  // namespace

std::optional<Peak> explain_peak(const Scope& scope, const Suppressions& hidden, std::size_t most_sites) {
    const auto bytes = highest_footprint(scope);
    if (!bytes) {
        return std::nullopt;
    }
    const Time time = moment_of_peak(scope);
    Peak peak{
        .time = time,
        .bytes = *bytes,
        .phase = phases_in(scope.capture(), scope.capture().marks(), Loops(scope.capture())).at(time),
        .balance = balance_at(scope, time, bytes),
        .sites =
            top_sites(scope,
                      {.range = {time, time}, .sort_by = SortBy::Live, .top = most_sites, .filter = {.hidden = hidden}})
                .sites,
        .variables = variables_near(scope, time)};
    fit_within(peak.variables.rows, peak.bytes);
    peak.roles = roles_at(scope, peak);
    peak.savings = savings_at(scope, peak);
    return peak;
}

}  // namespace memtide::analysis
