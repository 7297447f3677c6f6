#include "analysis/peak/peak.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/peak/moment.hpp"
#include "analysis/queries/outline.hpp"

namespace memtide::analysis {
namespace {

/// Estimates can overshoot, and each process counts a file or a segment that they share.
void fit_within(std::vector<VariableRow>& rows, Bytes limit) {
    double sum = 0;
    for (const VariableRow& row : rows) {
        sum += static_cast<double>(row.variable.bytes.count);
    }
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
