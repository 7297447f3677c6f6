#include <algorithm>

#include "analysis/attribution/attribution.hpp"
#include "analysis/queries/torch_code.hpp"

namespace memtide::analysis {

Attribution attribute_gpu_growth(const DetectorContext& context) {
    Attribution attribution;
    Findings& findings = attribution.findings;
    attribute_heap(context, judge_sites(context), attribution);
    if (!findings.empty() || !attribution.doubts.empty()) {
        const std::vector<TorchCode> codes = torch_code_of_stacks(context.capture());
        const auto is_within_a_step = [&](TimeRange range) {
            return context.pace().steps_in(range).value_or(0) < 3 && is_one_pass(context.scope(), codes, range);
        };
        std::erase_if(findings, [&](const Finding& each) { return !each.holder && is_within_a_step(each.range); });
        std::erase_if(attribution.doubts, [&](const Doubt& each) { return is_within_a_step(each.range); });
    }
    // A leak strands the rest of its segments.
    const bool leaks = std::ranges::any_of(findings, &Finding::is_growth);
    for (Finding& finding : find_growth_beside_tensors(context)) {
        if (!leaks || std::get<GpuGrowth>(finding.cause).measure == GpuGrowth::Measure::Outside) {
            findings.push_back(std::move(finding));
        }
    }
    return attribution;
}

void attribute_gpu_error(const DetectorContext& context, Findings& findings) {
    const Finding* leak = nullptr;
    for (const Finding& each : findings) {
        if (each.on_gpu && each.is_growth() && std::holds_alternative<KeptBlocks>(each.cause) &&
            (leak == nullptr || each.bytes > leak->bytes)) {
            leak = &each;
        }
    }
    if (auto error = find_gpu_error(context, leak)) {
        // What has happened needs no forecast.
        for (Finding& other : findings) {
            other.forecast = other.on_gpu ? std::nullopt : other.forecast;
        }
        findings.push_back(std::move(*error));
    }
}

}  // namespace memtide::analysis
