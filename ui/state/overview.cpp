#include "ui/state/overview.hpp"

#include <set>

#include "analysis/queries/segment_map.hpp"
#include "model/error.hpp"

namespace memtide::ui {
namespace {

using store::CaptureReader;

/// A million steps take a second to read, and a live run is read each second. Those on both sides of evenly spread
/// moments then stand for them, which keeps every long pause exact.
std::vector<Step> steps_for_axis(const CaptureReader& capture) {
    constexpr std::int64_t most_steps = 200'000;
    constexpr int moments = 10'000;
    const std::optional<Step> last = capture.steps_around(Time::max()).first;
    if (!last || last->count <= most_steps) {
        return analysis::steps_of(capture);
    }
    std::vector<Step> steps;
    const auto keep = [&](const std::optional<Step>& step) {
        if (step && (steps.empty() || step->time > steps.back().time)) {
            steps.push_back(*step);
        }
    };
    keep(capture.steps_around(Time::min()).second);
    for (int moment = 1; moment < moments; ++moment) {
        const auto [before, after] = capture.steps_around(last->time / moments * moment);
        keep(before);
        keep(after);
    }
    keep(last);
    return steps;
}

std::vector<Device> devices_of(const CaptureReader& capture) {
    std::set<GpuId> used;
    std::ranges::transform(capture.subjects(Family::GpuProcess), std::inserter(used, used.end()), &Subject::gpu);
    std::vector<Device> devices{capture.device()};
    if (!used.empty() && !capture.device().is_gpu) {
        devices.push_back(Device::gpus());
    }
    for (const GpuId gpu : used.size() > 1 ? used : std::set<GpuId>{}) {
        devices.push_back(Device::gpus(gpu));
    }
    return devices;
}

}  // namespace

Overview read_overview(const CaptureReader& capture) {
    Overview overview{capture.run(), analysis::processes_of(capture.images()), capture.marks(),
                      analysis::Alignment::by_steps(steps_for_axis(capture))};
    const analysis::Loops loops(capture);
    overview.epochs = analysis::epochs_in(capture, overview.marks, loops).periods;
    overview.phases = analysis::phases_in(capture, overview.marks, loops).periods;
    overview.devices = devices_of(capture);
    overview.has_gpu_maps =
        overview.devices.size() > 1 &&
        !analysis::segment_map_at(analysis::Scope(capture.on(Device::gpus())), Time::max()).segments.empty();
    overview.has_output = capture.has_output();
    overview.has_variables =
        std::ranges::any_of(capture.variable_snapshots(),
                            [](const VariableSnapshot& each) { return each.total >= Bytes{mib}; }) ||
        !capture.holders().empty();
    const auto marked = std::ssize(overview.marks);
    for (const FullCollection& collection : capture.full_collections()) {
        overview.marks.push_back({collection.time, MarkKind::Collection, "gc"});
    }
    std::ranges::inplace_merge(overview.marks, overview.marks.begin() + marked, {}, &Mark::time);
    try {
        overview.hidden = analysis::read_suppressions(analysis::suppressions_path());
    } catch (const Error& error) {
        overview.hidden_failure = error.what();
    }
    return overview;
}

}  // namespace memtide::ui
