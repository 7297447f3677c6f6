#include <algorithm>
#include <map>
#include <ranges>

#include "analysis/attribution/attribution.hpp"
#include "model/activity.hpp"

namespace memtide::analysis {
namespace {

/// Of a finding's bytes, for a phase or a loop to be called the finding's own.
constexpr double least_agreement = 0.75;

struct WeighedStack {
    /// Innermost first, and only Python's.
    std::vector<Frame> frames;
    double share = 0;
};

std::vector<WeighedStack> heaviest_stacks(const DetectorContext& context, const Finding& finding) {
    constexpr std::size_t most_stacks = 16;
    std::vector<StackShare> shares = finding.stacks;
    std::erase_if(shares, [](const StackShare& each) { return each.bytes <= 0; });
    if (shares.empty() && finding.site) {
        shares = {{finding.site->stack, 1}};
    }
    std::ranges::stable_sort(shares, std::greater{}, &StackShare::bytes);
    shares.resize(std::min(shares.size(), most_stacks));
    std::vector<WeighedStack> stacks;
    double total = 0;
    for (const StackShare& each : shares) {
        WeighedStack stack{.share = each.bytes};
        for (StackFrame& frame : frames_of(context.capture(), each.stack)) {
            if (frame.frame.language == Language::Python && !frame.frame.function.empty()) {
                stack.frames.push_back(std::move(frame.frame));
            }
        }
        // A library's own threads work for whatever the job is doing.
        if (!stack.frames.empty()) {
            total += stack.share;
            stacks.push_back(std::move(stack));
        }
    }
    for (WeighedStack& stack : stacks) {
        stack.share /= total;
    }
    return stacks;
}

std::vector<Phase> phases_along(const Loops& loops, std::span<const Frame> stack) {
    std::vector<ActiveFrame> frames;
    for (const Frame& frame : stack | std::views::reverse) {
        ActiveFrame& active = frames.emplace_back(ActiveFrame{frame.function, frame.file, is_own_code(frame)});
        for (const Loop& loop : loops.all()) {
            if (lies_in(frame, loop) && std::ranges::count(active.loop_lines, loop.first_line) == 0) {
                active.loop_lines.push_back(loop.first_line);
            }
        }
    }
    return phases_of(frames);
}

std::optional<PhaseShare> common_phase(const Loops& loops, std::span<const WeighedStack> stacks) {
    // By depth, so that the innermost comes last.
    std::map<std::pair<std::size_t, std::string>, double> shares;
    for (const WeighedStack& stack : stacks) {
        std::size_t depth = 0;
        for (const Phase& phase : phases_along(loops, stack.frames)) {
            // The finding names its loop anyway.
            shares[{depth++, phase.name}] += phase.kind == Phase::Kind::Loop ? 0 : stack.share;
        }
    }
    for (const auto& [phase, share] : shares | std::views::reverse) {
        if (share >= least_agreement) {
            return PhaseShare{phase.second};
        }
    }
    return std::nullopt;
}

/// Innermost first.
std::vector<const Loop*> common_loops(const DetectorContext& context, const Finding& finding,
                                      std::span<const WeighedStack> stacks) {
    const Loops& loops = context.pace().loops();
    std::vector<ImageId> images;
    for (const Image& image : context.all_images()) {
        if (finding.is_in(image.pid)) {
            images.push_back(image.id);
        }
    }
    std::map<const Loop*, double> shares;
    for (const WeighedStack& stack : stacks) {
        for (const Loop* loop = loops.around(stack.frames, images); loop != nullptr; loop = loops.parent_of(*loop)) {
            shares[loop] += stack.share;
        }
    }
    std::vector<const Loop*> common;
    for (const auto& [loop, share] : shares | std::views::reverse) {
        if (share >= least_agreement) {
            common.push_back(loop);
        }
    }
    return common;
}

void set_steps(const Loop& loop, double seconds_per_pass, Finding& finding) {
    finding.loop = loop;
    for (Rates* rates : {&finding.byte_rates, &finding.count_rates}) {
        rates->per_step = rates->per_second ? std::optional(*rates->per_second * seconds_per_pass) : std::nullopt;
    }
}

}  // namespace

void attribute_to_loop(const DetectorContext& context, Finding& finding) {
    const Pace& pace = context.pace();
    const std::vector<WeighedStack> stacks = heaviest_stacks(context, finding);
    if (!stacks.empty() && !pace.phases().were_given) {
        finding.phase = common_phase(pace.loops(), stacks);
    }
    if (pace.has_given_steps() || (!finding.byte_rates.per_second && !finding.count_rates.per_second)) {
        return;
    }
    const TimeRange range{finding.began.value_or(finding.range.from), finding.range.to};
    std::vector<const Loop*> candidates = common_loops(context, finding, stacks);
    if (!candidates.empty() && pace.epochs().loop) {
        // The stack has said more exactly where in an epoch it grows.
        finding.timing.reset();
    }
    candidates.push_back(pace.loop_through(range));
    for (const Loop* loop : candidates) {
        if (const auto passes = loop != nullptr ? pace.passes_in(*loop, range) : std::nullopt) {
            return set_steps(*loop, to_seconds(range.length()) / *passes, finding);
        }
    }
}

}  // namespace memtide::analysis
