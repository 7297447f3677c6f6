#include <fmt/ranges.h>

#include <algorithm>

#include "model/quantities.hpp"
#include "model/text.hpp"
#include "wording/causes.hpp"
#include "wording/peak.hpp"
#include "wording/remedies.hpp"
#include "wording/words.hpp"

namespace memtide::wording {
namespace {

using analysis::Finding;
using analysis::GpuOutOfMemory;

constexpr std::string_view use_expandable_segments =
    "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, so that free pages can be used for any size";
constexpr std::string_view find_other_library =
    "Look for another library on the GPU, such as CuPy, JAX, TensorFlow, TensorRT or NCCL, and free or limit what it "
    "takes. JAX and TensorFlow take most of a device as they start, unless told not to.";

std::string list_roles(const Roles& roles) {
    std::vector<std::string> parts;
    for (const Role role : all_roles) {
        if (roles[role] > Bytes{}) {
            parts.push_back(fmt::format("{} {}", describe(role), format_bytes(roles[role])));
        }
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string advice_for_capacity(const GpuOutOfMemory& oom) {
    const Roles roles = oom.roles.value_or(Roles{});
    const Bytes lasting = roles[Role::Parameters] + roles[Role::Gradients] + roles[Role::OptimizerState];
    if (lasting + roles[Role::Activations] < Bytes{oom.error.allocated.count / 2} ||
        oom.error.requested > oom.error.allocated) {
        return "Work in smaller pieces, such as a smaller batch or shorter sequences; delete tensors once they are "
               "used; "
               "or use a narrower type. If nothing is trained, run under torch.no_grad().";
    }
    if (roles[Role::Activations] + oom.error.requested > Bytes{lasting.count / 3}) {
        return "Use a smaller batch or shorter sequences, and accumulate gradients to keep the result. Gradient "
               "checkpointing and mixed precision also shrink the activations, and torch.no_grad() drops them where "
               "nothing is trained.";
    }
    return roles[Role::OptimizerState] > Bytes{}
               ? "A smaller batch will help little. Shard the model and its optimizer over several GPUs, use an "
                 "optimizer "
                 "with less state, or train fewer of the parameters."
               : "A smaller batch will help little. Load the model in a narrower type, or spread it over several GPUs.";
}

CauseText explain(const Finding& finding, const GpuOutOfMemory& oom) {
    using enum GpuOutOfMemory::Reason;
    const GpuError& error = oom.error;
    const std::string place = finding.site ? describe_place(finding.site->place) : "many lines";
    switch (oom.reason) {
        case Leak:
            return {.what = fmt::format("A leak filled it: tensors of {} were kept.", format_bytes(oom.leaked)),
                    .what_and_where = fmt::format("A leak filled it: tensors of {} were kept, most from {}.",
                                                  format_bytes(oom.leaked), place),
                    .advice = advice_for(finding)};
        case Fragmentation: {
            const std::string what = fmt::format(
                "It is fragmented: {} was free, but in pieces{}", format_bytes(error.reserved - error.allocated),
                oom.largest_gap ? " of at most " + format_bytes(*oom.largest_gap) : "");
            return {.what = what + ".",
                    .what_and_where =
                        finding.site ? fmt::format("{}, in segments that blocks from {} pin.", what, place) : "",
                    .advice = fmt::format("{}. Or allocate small long-lived tensors before large temporary ones, or "
                                          "keep them on the host. empty_cache() cannot free a segment that is in use.",
                                          use_expandable_segments)};
        }
        case Outside:
            return {.what = fmt::format("The process had {} there outside PyTorch's allocator.",
                                        format_bytes(*error.outside)),
                    .advice = std::string(find_other_library)};
        case Neighbour:
            return {.what = fmt::format("Other processes had {} of it.", format_bytes(*error.others)),
                    .advice =
                        "nvidia-smi lists them. End them, or choose a free GPU with CUDA_VISIBLE_DEVICES. If they are "
                        "the job's own "
                        "ranks, have each call torch.cuda.set_device() first, and load checkpoints with map_location."};
        case Capacity:
            break;
    }
    const std::string what =
        fmt::format("The job needs more at once than there is: tensors held {}{}", format_bytes(error.allocated),
                    oom.roles ? " (" + list_roles(*oom.roles) + ")" : "");
    return {.what = what + ".",
            .what_and_where = finding.site ? fmt::format("{}, most from {}.", what, place) : "",
            .advice = advice_for_capacity(oom)};
}

}  // namespace

CauseText text_of_gpu_error(const Finding& finding, const GpuOutOfMemory& oom) {
    const GpuError& error = oom.error;
    CauseText text = explain(finding, oom);
    text.headline = fmt::format("Out of GPU memory: {} refused {} at {}.", elide(error.device, 40),
                                format_bytes(error.requested), format_time(error.time));
    text.evidence.push_back(
        fmt::format("The request came from {}, in {}.", describe_place(oom.request.place), who(finding.processes)));
    const auto part = [](std::optional<Bytes> bytes, std::string_view words) {
        return bytes ? fmt::format(", {} {}", format_bytes(*bytes), words) : "";
    };
    text.evidence.push_back(fmt::format("{} was allocated{}{}{}{}.", format_bytes(error.allocated),
                                        part(error.reserved - error.allocated, "reserved but free"),
                                        part(error.outside, "outside PyTorch"),
                                        part(error.others, "in other processes"), part(oom.total, "in all")));
    const bool is_fragmented = oom.reason == GpuOutOfMemory::Reason::Fragmentation;
    if (oom.largest_gap && !is_fragmented) {
        text.evidence.push_back(fmt::format("The largest free piece had {}.", format_bytes(*oom.largest_gap)));
    }
    for (const auto& [site, bytes] : is_fragmented ? oom.pins : oom.sites) {
        text.evidence.push_back(fmt::format("{} {} {}.", describe_place(site.place), is_fragmented ? "pinned" : "held",
                                            format_bytes(bytes)));
    }
    if (oom.device_had_room) {
        text.evidence.emplace_back(
            "The device had room, so look for a limit such as set_per_process_memory_fraction().");
    }
    if (!error.others && oom.reason == GpuOutOfMemory::Reason::Capacity) {
        text.evidence.emplace_back(
            "The driver did not say what else was on the device. If that is much larger than these sizes, look for "
            "another process or library on it.");
    }
    return text;
}

CauseText text_of_gpu_growth(const Finding& finding, const analysis::GpuGrowth& growth) {
    using enum analysis::GpuGrowth::Measure;
    const std::string gpu = fmt::format("GPU {}{}", growth.gpu.id.value - 1,
                                        growth.gpu.name.empty() ? "" : " (" + elide(growth.gpu.name, 40) + ")");
    if (growth.measure == Outside) {
        return {
            .what = fmt::format("Memory outside PyTorch's allocator grows on {}, in {}.", gpu, who(finding.processes)),
            .advice = std::string(find_other_library)};
    }
    if (growth.measure == Stranded) {
        return {.what = fmt::format("Free memory is stranded on {}, in segments that {} uses only a part of.", gpu,
                                    who(finding.processes)),
                .advice = std::string(use_expandable_segments) + "."};
    }
    CauseText text{
        .what =
            fmt::format("Memory grows on {}{}.", gpu, growth.measure == OfJob ? ", in " + who(finding.processes) : ""),
        .advice =
            (finding.holder ? advice_for(finding) + " " : "") +
            "Keep tensor.item() or tensor.detach().cpu() rather than device tensors. In PyTorch, if memory_allocated() "
            "stays flat while memory_reserved() rises, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."};
    if (growth.measure != OfJob) {
        text.evidence.emplace_back(
            growth.measure == WholeDevice
                ? "No process was named as its user, so this is the whole device, and may be another job's."
                : "The job uses this device, but the driver does not say how much of it. This figure is all GPU memory "
                  "that the driver assigns to no process, and may be another program's.");
    }
    text.evidence.push_back(
        growth.allocated
            ? fmt::format("This is what PyTorch has reserved. What tensors hold of it went from {} to {}.",
                          format_bytes(growth.allocated->first), format_bytes(growth.allocated->second))
            : "This is what the driver has handed out, which includes a framework's cache of freed blocks.");
    return text;
}

}  // namespace memtide::wording
