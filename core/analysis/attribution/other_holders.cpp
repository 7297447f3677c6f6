#include "analysis/attribution/other_holders.hpp"

#include <algorithm>

namespace memtide::analysis {
namespace {

struct Searched {
    Holder holder;
    Pid pid;
    HolderLink link;
};

/// The last search may have come when there was only half as much, and may not have got through all.
std::optional<Searched> most_linked(const DetectorContext& context, HolderKind kind, const HeldGrowth& growth,
                                    double bytes) {
    std::optional<Searched> best;
    const double least =
        std::min(bytes / 8 / static_cast<double>(std::max<std::size_t>(growth.pids.size(), 1)), 8.0 * mib);
    for (Holder& holder : context.capture().holders()) {
        const auto image = std::ranges::find(context.all_images(), holder.image, &Image::id);
        const HolderLink link = holder.kind == kind ? links_to(holder, growth.stacks) : HolderLink{};
        if (image != context.all_images().end() && link.samples > 2 && static_cast<double>(link.bytes.count) >= least &&
            (!best || link.bytes > best->link.bytes)) {
            best = {std::move(holder), image->pid, link};
        }
    }
    return best;
}

}  // namespace

std::optional<BlamedHolder> holder_of_copies(const DetectorContext& context, const Finding& finding) {
    std::vector<VariableSnapshot> snapshots = context.capture().variable_snapshots();
    std::erase_if(snapshots, [&](const VariableSnapshot& snapshot) {
        const auto image = std::ranges::find(context.all_images(), snapshot.image, &Image::id);
        return image == context.all_images().end() || !image->parent || !finding.is_in(image->pid);
    });
    if (snapshots.empty() || !finding.bytes) {
        return std::nullopt;
    }
    const VariableSnapshot& fullest = *std::ranges::max_element(snapshots, {}, &VariableSnapshot::total);
    const std::vector<Variable> variables = context.capture().variables_at(fullest);
    if (variables.empty() || variables.front().bytes.count < finding.bytes->count / std::ssize(finding.processes) / 4) {
        return std::nullopt;
    }
    const Variable& variable = variables.front();
    const Holder holder{.image = fullest.image,
                        .kind = variable.function.empty() ? HolderKind::Global : HolderKind::Local,
                        .module = variable.module,
                        .function = variable.function,
                        .expression = variable.expression,
                        .type = variable.type,
                        .traits = IsMeasuredInBytes,
                        .items = variable.length};
    const Pid pid = std::ranges::find(context.all_images(), fullest.image, &Image::id)->pid;
    return BlamedHolder{{.holder = holder, .pid = pid, .items = variable.bytes.count}, true};
}

std::optional<BlamedHolder> native_holder_of(const DetectorContext& context, const HeldGrowth& growth, double bytes) {
    auto global = most_linked(context, HolderKind::NativeGlobal, growth, bytes);
    if (!global) {
        return std::nullopt;
    }
    global->holder.traits |= IsMeasuredInBytes;
    return BlamedHolder{{.holder = global->holder, .pid = global->pid, .items = global->link.bytes.count}, true};
}

std::optional<std::int64_t> lost_samples_of(const DetectorContext& context, const HeldGrowth& growth, double bytes) {
    // An address that Python has been given is a number there, which no search for pointers finds.
    if (runs_in(growth.frames, "libffi") && std::ranges::none_of(growth.frames, [](const Frame& frame) {
            return frame.language == Language::Native && frame.origin == Origin::User;
        })) {
        return std::nullopt;
    }
    const auto lost = most_linked(context, HolderKind::Lost, growth, bytes);
    return lost ? std::optional(lost->link.samples) : std::nullopt;
}

}  // namespace memtide::analysis
