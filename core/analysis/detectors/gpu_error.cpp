#include <algorithm>
#include <cmath>

#include "analysis/detectors/detectors.hpp"
#include "analysis/peak/peak.hpp"
#include "analysis/queries/gpu_errors.hpp"
#include "analysis/queries/torch_code.hpp"

namespace memtide::analysis {
namespace {

/// The three lines with most, each by its heaviest stack.
std::vector<SiteShare> largest_lines(const DetectorContext& context, const std::map<StackId, Bytes>& by_stack) {
    struct Line {
        Bytes bytes;
        StackId heaviest;
    };
    std::map<FrameId, Line> by_site;
    for (const auto& [stack, bytes] : by_stack) {
        Line& line = by_site[context.stacks()[index_of(stack)].site];
        line = {line.bytes + bytes, line.heaviest && by_stack.at(line.heaviest) > bytes ? line.heaviest : stack};
    }
    std::vector<Line> lines;
    std::ranges::transform(by_site, std::back_inserter(lines), [](const auto& each) { return each.second; });
    std::ranges::stable_sort(lines, std::greater{}, &Line::bytes);
    std::vector<SiteShare> shares;
    for (const Line& line : std::span(lines).first(std::min<std::size_t>(lines.size(), 3))) {
        if (line.bytes.count > lines.front().bytes.count / 10) {
            shares.push_back({context.site_of(line.heaviest), line.bytes});
        }
    }
    return shares;
}

/// A segment can only be given back whole, so its free part is shared out among the blocks that lie in it.
void read_map(const DetectorContext& context, std::span<const GpuExtent> map, GpuOutOfMemory& cause) {
    std::map<StackId, Bytes> pinned;
    for (auto segment = map.begin(); segment != map.end();) {
        const std::span blocks(segment + 1,
                               std::find_if(segment + 1, map.end(), [](const GpuExtent& each) { return !each.stack; }));
        const auto note_gap = [&](std::uint64_t from, std::uint64_t to) {
            cause.largest_gap =
                std::max(cause.largest_gap.value_or(Bytes{}), Bytes{static_cast<std::int64_t>(to - from)});
        };
        Bytes free = segment->size;
        std::uint64_t end = segment->address;
        for (const GpuExtent& block : blocks) {
            note_gap(end, block.address);
            end = block.address + static_cast<std::uint64_t>(block.size.count);
            free -= block.size;
        }
        note_gap(end, segment->address + static_cast<std::uint64_t>(segment->size.count));
        for (const GpuExtent& block : blocks) {
            pinned[block.stack].count += std::max<std::int64_t>(free.count, 0) / std::ssize(blocks);
        }
        segment += 1 + std::ssize(blocks);
    }
    cause.pins = largest_lines(context, pinned);
}

/// What call after call of a model has made and next to never freed. It shows a leak that was too fast for a trend.
std::map<StackId, Bytes> kept_from_calls(const Scope& scope, const store::StackAmounts& live, Time time) {
    constexpr std::int64_t fewest_blocks = 8;
    const std::vector<TorchCode> codes = torch_code_of_stacks(scope.capture());
    const TimeRange life{scope.lifetime().from, time};
    const store::StackAmounts allocated = scope.capture().allocated_in(life, scope.images());
    std::map<StackId, Bytes> kept;
    for (std::size_t stack = is_one_pass(scope, codes, life) ? live.size() : 1; stack < live.size(); ++stack) {
        if (codes[stack].runs_forward && live[stack].blocks >= fewest_blocks &&
            live[stack].blocks > allocated[stack].blocks / 8 * 7) {
            kept[StackId{static_cast<std::int32_t>(stack)}] = {live[stack].bytes};
        }
    }
    return kept;
}

/// The largest part that could have made room, if any did. Every job has some of each.
GpuOutOfMemory::Reason reason_for(const GpuOutOfMemory& cause) {
    using enum GpuOutOfMemory::Reason;
    const GpuError& error = cause.error;
    const Bytes outside = cause.device_had_room ? Bytes{} : error.outside.value_or(Bytes{});
    const Bytes others = cause.device_had_room ? Bytes{} : error.others.value_or(Bytes{});
    const Bytes stranded = error.reserved - error.allocated;
    const std::int64_t in_use = (error.reserved + outside + others).count;
    const auto if_enough = [&](Bytes part, std::int64_t usual) {
        const bool could_fit = error.requested <= cause.total.value_or(Bytes{in_use});
        return could_fit && part.count > usual && part.count >= std::min(error.requested.count, in_use / 3) ? part
                                                                                                            : Bytes{};
    };
    const std::array<std::pair<GpuOutOfMemory::Reason, Bytes>, 5> parts{
        {{Capacity, {}},
         {Leak, if_enough(cause.leaked, in_use / 50)},
         {Fragmentation, stranded >= error.requested ? if_enough(stranded, in_use / 10) : Bytes{}},
         {Outside, if_enough(outside, in_use / 5)},
         {Neighbour, if_enough(others, in_use / 10)}}};
    return std::ranges::max(parts, {}, [](const auto& each) { return each.second; }).first;
}

}  // namespace

std::optional<Finding> find_gpu_error(const DetectorContext& context, const Finding* leak) {
    const auto error = fatal_gpu_error(context.scope());
    if (!error) {
        return std::nullopt;
    }
    const Image& image = *std::ranges::find(context.scope().images(), error->image, &Image::id);
    const store::CaptureReader capture = context.capture().on(Device::gpus(error->gpu));
    const Scope scope(capture, image.pid ? std::vector{image.pid} : std::vector<Pid>{});
    const store::StackAmounts live = capture.live_at(error->time, {&image, 1});
    std::map<StackId, Bytes> held;
    for (std::size_t stack = 1; stack < live.size(); ++stack) {
        if (live[stack].bytes > 0) {
            held[StackId{static_cast<std::int32_t>(stack)}] = {live[stack].bytes};
        }
    }
    GpuOutOfMemory cause{
        .error = *error,
        .request = context.site_of(error->stack),
        .sites = largest_lines(context, held),
        .roles = roles_at(scope, {.time = error->time, .variables = variables_near(scope, error->time)})};
    for (const Gpu& gpu : capture.gpus()) {
        cause.total = gpu.id == error->gpu ? gpu.total : cause.total;
    }
    // The driver keeps some of the device for itself.
    cause.device_had_room = cause.total && error->others &&
                            error->reserved + error->outside.value_or(Bytes{}) + *error->others + error->requested <
                                Bytes{cause.total->count / 10 * 9};
    read_map(context, capture.map_at(*error), cause);

    Finding finding{.kind = FindingKind::GpuOom,
                    .confidence = Confidence::High,
                    .range = {error->time, error->time},
                    .processes = {{image.pid, context.name(image)}},
                    .bytes = error->allocated,
                    .on_gpu = true};
    const auto share =
        leak != nullptr ? std::ranges::find(leak->processes, image.pid, &ProcessShare::pid) : finding.processes.cend();
    const bool has_leak = leak != nullptr && (leak->processes.empty() || share != leak->processes.end());
    const auto kept = has_leak ? std::map<StackId, Bytes>{} : kept_from_calls(scope, live, error->time);
    if (has_leak) {
        cause.leaked = leak->processes.size() > 1 ? share->bytes : *leak->bytes;
    }
    for (const auto& [stack, bytes] : kept) {
        cause.leaked += bytes;
    }
    cause.reason = reason_for(cause);

    using enum GpuOutOfMemory::Reason;
    const std::vector<SiteShare> blamed = cause.reason == Leak            ? largest_lines(context, kept)
                                          : cause.reason == Fragmentation ? cause.pins
                                                                          : cause.sites;
    finding.site = blamed.empty() || cause.reason == Outside || cause.reason == Neighbour
                       ? std::nullopt
                       : std::optional(blamed.front().site);
    if (cause.reason == Leak && has_leak) {
        finding.site = leak->site;
        finding.holder = leak->holder;
    } else if (cause.reason == Leak || (cause.reason == Capacity && !error->others)) {
        // Without the driver's figures, others may have had much of the device.
        finding.confidence = Confidence::Medium;
    }
    finding.cause = std::move(cause);
    return finding;
}

}  // namespace memtide::analysis
