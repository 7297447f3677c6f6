#include "analysis/findings/keeper.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/describe.hpp"
#include "analysis/sites.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

struct Candidate {
    BlamedHolder blamed;
    HolderLink link;
    /// How much of the growth in its process it would explain.
    double share = 0;
};

bool has_trait(const HolderRow& row, Trait trait) {
    return (row.holder.traits & trait) != 0;
}

bool runs_in(std::span<const StackFrame> frames, std::string_view part) {
    return !part.empty() && std::ranges::any_of(frames, [&](const StackFrame& each) {
        return each.frame.language == Language::Native && each.frame.library.find(part) != std::string::npos;
    });
}

/// Through these the job calls any library, so they say nothing about whose memory it is.
bool is_foreign_call_layer(std::string_view name) {
    return name.starts_with("libffi") || name.starts_with("_ctypes") || name.starts_with("ctypes") ||
           name.starts_with("_cffi");
}

/// It went on growing for as long as it was watched, and was watched until late in the finding's range.
bool grows_in_step(const HolderRow& row, TimeRange range) {
    const Series floor = floor_of(row.lengths);
    const Points late = last_part(floor, span_of(floor) * 2 / 3);
    return floor.back().value > floor.front().value && (late.size() < 2 || late.back().value > late.front().value) &&
           floor.back().time >= range.from + range.length() / 2;
}

std::optional<Candidate> weigh(const HolderRow& row, const Finding& finding, std::span<const StackId> stacks,
                               std::span<const StackFrame> frames) {
    const auto processes = static_cast<double>(std::max<std::size_t>(finding.processes.size(), 1));
    const double rate = finding.byte_rates.per_second.value_or(0) / processes;
    if (rate <= 0 || row.items <= 0 || row.growth <= 0 || !grows_in_step(row, finding.range)) {
        return std::nullopt;
    }
    const auto share_at = [&](double item_size) { return item_size * row.items_per_second / rate; };
    const double own = share_at(static_cast<double>(row.holder.item_size.count));
    const HolderLink link = links_to(row.holder, stacks);
    if (finding.kind == FindingKind::Gpu) {
        // No block of a device is sampled, and most of what a graph keeps there is not seen.
        const double share = std::clamp(own, has_trait(row, HasGraph) ? 0.5 : 0, 1.0);
        return has_trait(row, OnDevice) && share > 0.1 ? std::optional(Candidate{{row}, link, share}) : std::nullopt;
    }
    // Links are of the last inspection, when it may have been a third shorter.
    const double linked = share_at(static_cast<double>(link.bytes.count) / static_cast<double>(row.items));
    const std::string_view package =
        std::string_view(row.holder.native_type).substr(0, row.holder.native_type.find('.'));
    // One sample stands for 256 KiB whatever it hit, so the holder has to be large by its own measure too, or opaque.
    if (linked > 0.1 && (link.samples > 1 || own > 0.1)) {
        // One that has filled up and been set aside is less to the point than one that goes on.
        const double reached = std::min(
            to_seconds(row.lengths.back().time - finding.range.from) / to_seconds(finding.range.length()), 1.0);
        return Candidate{{row, true}, link, 1 + std::min(linked, 1.0) * reached * reached};
    }
    if (finding.kind == FindingKind::SharedMemory) {
        return has_trait(row, InSharedMemory) && own > 0.1 ? std::optional(Candidate{{row}, link, std::min(own, 1.0)})
                                                           : std::nullopt;
    }
    if (has_trait(row, HasGraph) && (frames.empty() || runs_in(frames, "libtorch") || runs_in(frames, "libc10"))) {
        // With stacks, a graph that was to blame would mostly have shown a sample.
        return Candidate{{row}, link, stacks.empty() || link.samples > 0 ? 1 : 0.15};
    }
    // Its bytes are known to come from elsewhere if its samples do.
    if (own > 0.25 && own < 4 && !has_trait(row, InSharedMemory) && !has_trait(row, OnDevice) &&
        (stacks.empty() || row.holder.links.empty())) {
        return Candidate{{row}, link, std::min(own, 1 / own)};
    }
    const bool opaque = package != row.holder.native_type && package != "numpy" && package != "torch" &&
                        !is_foreign_call_layer(package);
    return opaque && runs_in(frames, package) ? std::optional(Candidate{{row}, link, 0.2}) : std::nullopt;
}

/// Null if there is none. A list that gets a new list for each epoch is to blame, and not one of those.
const Candidate* choose(std::span<const Candidate> candidates) {
    const auto best = std::ranges::max_element(candidates, {}, &Candidate::share);
    if (best == candidates.end()) {
        return nullptr;
    }
    const auto outer = std::ranges::find_if(candidates, [&](const Candidate& each) {
        return each.blamed.proven && each.blamed.row.pid == best->blamed.row.pid &&
               best->blamed.row.holder.path().starts_with(each.blamed.row.holder.path() + "[");
    });
    return outer != candidates.end() ? &*outer : &*best;
}

std::string describe_pace(const Evidence& evidence, const HolderRow& row) {
    const auto steps = evidence.pace().steps_in({row.lengths.front().time, row.lengths.back().time});
    const bool by_step = steps >= 1;
    const double more = by_step ? static_cast<double>(row.growth) / *steps : row.items_per_second;
    const std::string_view unit = by_step ? "step" : "second";
    if (more < 0.8) {
        return fmt::format("one more every {:.{}f} {}s", 1 / more, more < 0.2 ? 0 : 1, unit);
    }
    return fmt::format("{} more each {}",
                       more < 1.25 ? "one"
                       : more < 10 ? fmt::format("{:.2g}", more)
                                   : format_count(std::llround(more)),
                       unit);
}

std::string advise(const HolderRow& row) {
    const std::string name = "`" + elide(row.holder.expression, 120) + "`";
    if (has_trait(row, HasGraph)) {
        return fmt::format("{} {}, so that the graph is freed with its step.",
                           has_trait(row, IsOneObject) ? "Add loss.item() or tensor.detach() to"
                                                       : "Keep loss.item() or tensor.detach() in",
                           name);
    }
    if (has_trait(row, InSharedMemory) || has_trait(row, PinsLargerBase)) {
        return fmt::format("Keep a copy in {}, with clone() or copy(), so that {} can be freed.", name,
                           has_trait(row, InSharedMemory) ? "the segment" : "the base");
    }
    if (has_trait(row, IsChain)) {
        return fmt::format("Cut the chain behind {}: set the link to None once it has served, or make it a weakref.",
                           name);
    }
    if (has_trait(row, BelongsToLibrary)) {
        return fmt::format(
            "{} belongs to {}. Find the call of yours that adds to it, and close, remove or reuse what that makes.",
            name, elide(row.holder.module, 60));
    }
    return fmt::format(
        "Take out of {} what is no longer needed, or give it a bound, as deque(maxlen=) and "
        "lru_cache(maxsize=) do.",
        name);
}

void blame_holder(const Evidence& evidence, const Candidate& best, Finding& finding) {
    const HolderRow& row = best.blamed.row;
    finding.holder = best.blamed;
    finding.cause += fmt::format(" {}{} kept by {}: {}, {}.", finding.kind == FindingKind::Gpu ? "It is" : "They are",
                                 best.blamed.proven ? "" : " likely", name_of(row.holder), describe_items(row),
                                 describe_pace(evidence, row));
    finding.evidence.push_back(
        best.blamed.proven
            ? fmt::format("Sampled blocks that were made there can be reached from it: {}, which stand for {}.",
                          format_count(best.link.samples), format_bytes(best.link.bytes))
            : "It grows in step, and its items fit the cause, but no sampled block was traced to it.");
    // Shared memory and GPUs have remedies of their own that still apply.
    finding.advice = advise(row) + (finding.kind != FindingKind::Leak ? " " + finding.advice : "");
}

void say_that_none_was_found(const Evidence& evidence, std::span<const StackFrame> frames, Finding& finding) {
    const std::vector<Census> censuses = evidence.capture().censuses();
    const bool looked = std::ranges::any_of(censuses, [&](const Census& census) {
        const auto image = std::ranges::find(evidence.scope().images(), census.image, &Image::id);
        return image != evidence.scope().images().end() && std::ranges::count(finding.processes, image->pid) > 0 &&
               census.time >= finding.range.from && census.time <= finding.range.to;
    });
    if (!looked || !finding.site || finding.kind != FindingKind::Leak) {
        return;
    }
    const auto& native = finding.site->native;
    if (finding.site->domain == Domain::Python || !native || runs_in(frames, "libc10") ||
        runs_in(frames, "_multiarray_umath")) {
        finding.evidence.emplace_back(
            "No growing container was found to hold them. Native code may keep the references.");
    } else if (is_foreign_call_layer(base_name(native->library))) {
        finding.cause +=
            " No Python container was found to hold them, so the leak is in native memory that the job asks for "
            "through ctypes or cffi.";
        finding.advice = "Free each block that this line gets, with the function that belongs to it.";
    } else {
        finding.cause +=
            fmt::format(" No Python container was found to hold them, so the leak is likely in native code, in {}.",
                        elide(base_name(native->library), 80));
    }
}

void note_types(const Evidence& evidence, Finding& finding) {
    const std::vector<TypeRow> types = types_in(Scope(evidence.capture(), finding.processes), finding.range);
    std::string text;
    for (const TypeRow& row : std::span(types).first(std::min<std::size_t>(types.size(), 3))) {
        if (row.growth.count > std::max(mib, types.front().growth.count / 10)) {
            text +=
                fmt::format("{}{} {}", text.empty() ? "" : ", ", elide(row.amount.type, 60), format_growth(row.growth));
        }
    }
    if (!text.empty()) {
        finding.evidence.push_back("By Python type, between the first census and the last: " + text + ".");
    }
}

/// Garbage of those stacks that was still there at the last census, late in the range.
std::optional<Holder> find_garbage(const Evidence& evidence, std::span<const StackId> stacks, const Finding& finding) {
    const TimeRange range = finding.range;
    const Bytes enough = std::min(Bytes{finding.bytes.value_or(Bytes{}).count / 10}, telling_garbage);
    for (Holder& holder : evidence.capture().holders()) {
        const Series readings = holder.is_garbage() ? evidence.capture().lengths_of(holder.id, range) : Series{};
        if (!readings.empty() && readings.back().value > 0 && readings.back().time >= range.from + range.length() / 3 &&
            links_to(holder, stacks).samples > 1 && links_to(holder, stacks).bytes >= enough) {
            return std::move(holder);
        }
    }
    return std::nullopt;
}

}  // namespace

HolderLink links_to(const Holder& holder, std::span<const StackId> stacks) {
    const std::set<StackId> wanted(stacks.begin(), stacks.end());
    HolderLink sum;
    for (const HolderLink& link : holder.links) {
        if (wanted.contains(link.stack)) {
            sum.bytes += link.bytes;
            sum.samples += link.samples;
        }
    }
    return sum;
}

void explain_cycles(const Holder& garbage, Finding& finding) {
    const bool off = garbage.kind == HolderKind::GarbageWhileCollectorIsOff;
    finding.headline.replace(0, title_of(finding.kind).size(), title_of(FindingKind::UncollectedCycles));
    finding.kind = FindingKind::UncollectedCycles;
    finding.cause = fmt::format("What is made at {} is no longer reachable, but lies in reference cycles{}, {}.",
                                finding.site ? describe(*finding.site) : "several lines",
                                garbage.item_type.empty() ? "" : " of " + elide(garbage.item_type, 60) + " objects",
                                off ? "and the collector is off" : "which wait for the collector");
    finding.advice = fmt::format(
        "Break the cycle, with a weakref or by clearing the link back when done; or {}. The collector counts objects, "
        "not bytes, so a few large ones can wait for long.",
        off ? "turn the collector on with gc.enable()" : "call gc.collect() at the end of each step or epoch");
}

void name_keeper(const Evidence& evidence, std::span<const StackId> stacks, Finding& finding) {
    const auto frames = finding.site ? frames_of(evidence.capture(), finding.site->stack) : std::vector<StackFrame>{};
    std::vector<Candidate> candidates;
    for (HolderRow& row : holders_in(evidence.scope(), finding.range)) {
        if (!finding.processes.empty() && std::ranges::count(finding.processes, row.pid) == 0) {
            continue;
        }
        row.lengths = evidence.capture().lengths_of(row.holder.id, {row.lengths.front().time, row.lengths.back().time});
        if (auto candidate = weigh(row, finding, stacks, frames)) {
            candidates.push_back(std::move(*candidate));
        }
    }
    const Candidate* best = choose(candidates);
    const auto garbage = finding.kind == FindingKind::Leak && (best == nullptr || !best->blamed.proven)
                             ? find_garbage(evidence, stacks, finding)
                             : std::nullopt;
    if (garbage) {
        explain_cycles(*garbage, finding);
    } else if (best != nullptr) {
        blame_holder(evidence, *best, finding);
    } else {
        say_that_none_was_found(evidence, frames, finding);
    }
    if (finding.site && finding.site->domain == Domain::Python && !finding.processes.empty()) {
        note_types(evidence, finding);
    }
}

}  // namespace memtide::analysis
