#include "analysis/findings/finding.hpp"

namespace memtide::analysis {
namespace {

constexpr auto kind_names = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"leak", "Leak"},
    {"uncollected_cycles", "Uncollected cycles"},
    {"shared_memory", "Shared memory"},
    {"copy_on_write", "Copy-on-write"},
    {"allocator_retention", "Allocator retention"},
    {"threads", "Threads"},
    {"descriptors", "Descriptors"},
    {"orphans", "Orphans"},
    {"gpu", "GPU memory"},
    {"unexplained", "Unexplained growth"},
    {"oom_kill", "Out of memory"},
    {"spike", "Spike"},
    {"file_cache", "File cache"},
});
static_assert(kind_names.size() == static_cast<std::size_t>(FindingKind::FileCache) + 1);

}  // namespace

std::string_view name_of(FindingKind kind) {
    return kind_names.at(static_cast<std::size_t>(kind)).first;
}

std::string_view title_of(FindingKind kind) {
    return kind_names.at(static_cast<std::size_t>(kind)).second;
}

std::string_view name_of(Confidence confidence) {
    return std::array{"low", "medium", "high"}.at(static_cast<std::size_t>(confidence));
}

std::string_view name_of(Verdict verdict) {
    return std::array{"growing", "stable", "too_short"}.at(static_cast<std::size_t>(verdict));
}

std::string_view describe(Verdict verdict) {
    return verdict == Verdict::TooShort ? "too short to tell" : name_of(verdict);
}

std::string_view name_of(Timing timing) {
    return std::array{"within_marks", "at_marks", "both"}.at(static_cast<std::size_t>(timing));
}

Rates Diagnosis::growth_rates(bool on_gpus) const {
    std::vector<const Finding*> causes;
    for (const Finding& each : findings) {
        if (each.is_growth() && (each.kind == FindingKind::Gpu) == on_gpus) {
            causes.push_back(&each);
        }
    }
    Rates fastest;
    for (const auto rate : {&Rates::per_second, &Rates::per_step, &Rates::per_mark}) {
        for (const Finding* one : causes) {
            std::optional<double> sum;
            for (const Finding* other : causes) {
                if (other->byte_rates.*rate && other->range.touches(one->range)) {
                    sum = sum.value_or(0) + *(other->byte_rates.*rate);
                }
            }
            fastest.*rate = std::max(fastest.*rate, sum);
        }
    }
    return fastest;
}

std::string Finding::summary() const {
    return headline + " " + cause + (forecast ? " " + describe(*forecast) : "");
}

}  // namespace memtide::analysis
