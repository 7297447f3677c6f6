#include "analysis/compare/causes.hpp"

#include <algorithm>

namespace memtide::analysis {
namespace {

bool would_show(const Finding& cause, const Diagnosis& other) {
    const auto rate = cause.byte_rates.per_second;
    return cause.is_failure() || (!other.is_undecided() && (!rate || cause.count_rates.per_second ||
                                                            *rate >= other.detectable_rate().value_or(0)));
}

std::vector<std::size_t> causes_of_growth(const Diagnosis& diagnosis) {
    std::vector<std::size_t> indexes;
    for (std::size_t index = 0; index < diagnosis.findings.size(); ++index) {
        if (diagnosis.findings[index].is_growth()) {
            indexes.push_back(index);
        }
    }
    return indexes;
}

}  // namespace

std::vector<CauseChange> compare_causes(const Diagnosis& before, const Diagnosis& after, const SameSite& same_site) {
    std::vector<CauseChange> changes;
    std::vector<std::size_t> fresh = causes_of_growth(after);
    for (const std::size_t earlier : causes_of_growth(before)) {
        const Finding& cause = before.findings[earlier];
        const auto again = std::ranges::find_if(fresh, [&](std::size_t later) {
            const Finding& other = after.findings[later];
            const bool by_site =
                (cause.kind == FindingKind::Leak || cause.kind == FindingKind::Gpu) && cause.site && other.site;
            return other.kind == cause.kind && other.on_gpu == cause.on_gpu && (!by_site || same_site(cause, other));
        });
        if (again != fresh.end()) {
            changes.push_back({earlier, *again});
            fresh.erase(again);
        } else {
            changes.push_back({earlier, std::nullopt, would_show(cause, after)});
        }
    }
    for (const std::size_t later : fresh) {
        changes.push_back({std::nullopt, later, would_show(after.findings[later], before)});
    }
    std::ranges::stable_partition(changes, [](const CauseChange& change) { return !change.before; });
    return changes;
}

}  // namespace memtide::analysis
