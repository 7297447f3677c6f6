#include "wording/remedies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "analysis/attribution/holder_choice.hpp"
#include "analysis/queries/describe.hpp"
#include "model/regex.hpp"
#include "model/text.hpp"

namespace memtide::wording {
namespace {

using analysis::BlamedSite;
using analysis::Finding;
using analysis::FindingKind;
using analysis::KeptBlocks;

constexpr std::string_view try_jemalloc = "preload jemalloc (LD_PRELOAD=libjemalloc.so.2)";

bool any_matches(const char* pattern, std::span<const std::string> texts) {
    if (*pattern == '\0' || texts.empty()) {
        return *pattern == '\0';
    }
    const Regex regex(pattern);
    return std::ranges::any_of(texts, [&](const std::string& text) { return regex.search(text).has_value(); });
}

std::string key_of(const Holder& holder) {
    return fmt::format("{} {} {} of {}", elide(holder.owner, 100), elide(holder.path(), 400), elide(holder.type, 100),
                       elide(holder.item_type, 100));
}

const Remedy* known_remedy(const Finding& finding, const Holder* holder,
                           const std::optional<analysis::KeptAt>& kept_at) {
    std::vector<std::string> holders;
    std::vector<std::string> keeping;
    if (holder != nullptr) {
        holders.push_back(key_of(*holder));
    }
    if (kept_at) {
        keeping.push_back(elide(kept_at->source.value_or(""), 400));
    }
    std::vector<std::string> frames;
    std::vector<std::string> calls;
    if (finding.site) {
        for (const Frame& frame : finding.site->frames) {
            frames.push_back(elide(frame.language == Language::Python ? frame.file : frame.library, 400) + " " +
                             elide(frame.function, 200));
        }
        calls.push_back(elide(finding.site->source.value_or(""), 400));
    }
    const auto found = std::ranges::find_if(remedies(), [&](const Remedy& remedy) {
        return any_matches(remedy.holder, holders) && any_matches(remedy.frame, frames) &&
               any_matches(remedy.call, calls) && any_matches(remedy.keeping, keeping);
    });
    return found != remedies().end() ? &*found : nullptr;
}

/// A container that grew all the while may hold the blocks out of sight, or may have nothing to do with them. So its
/// remedy comes as a guess, with its name. Empty if none has one.
std::string advice_for_grown_container(const Finding& finding, const KeptBlocks& kept) {
    for (const Holder& container : kept.grown_containers) {
        if (const Remedy* remedy = known_remedy(finding, &container, std::nullopt)) {
            return fmt::format("`{}` grew at the same time, and may be what keeps them. If so: {}",
                               elide(container.expression, 120), remedy->advice);
        }
    }
    return {};
}

/// What the items are says more than what holds them. Empty if they are nothing special.
std::string advice_by_traits(const Holder& holder) {
    const auto has = [&](Trait trait) { return (holder.traits & trait) != 0; };
    const std::string name = "`" + elide(holder.expression, 120) + "`";
    if (has(HasGraph)) {
        return fmt::format(
            "{} {}, so that the graph is freed with its step.",
            has(IsOneObject) ? "Use loss.item() or tensor.detach() for" : "Keep loss.item() or tensor.detach() in",
            name);
    }
    if (has(InSharedMemory) || has(PinsLargerBase)) {
        return fmt::format("Keep a copy in {}, with clone() or copy(), so that {} can be freed.", name,
                           has(InSharedMemory) ? "the segment" : "the base");
    }
    return has(IsChain)
               ? fmt::format("Cut the chain behind {}: set the link to None once it has served, or make it a weakref.",
                             name)
               : "";
}

std::string advice_for_holder(const Finding& finding, const Holder& holder) {
    const std::string name = "`" + elide(holder.expression, 120) + "`";
    if (holder.kind == HolderKind::NativeGlobal) {
        return finding.site && finding.site->native && finding.site->native->origin == Origin::User
                   ? fmt::format("Erase from {} what is no longer needed, or give it a bound.", name)
                   : fmt::format(
                         "{} keeps them on purpose. Look for its call that releases what you have made, or for a limit "
                         "on its cache.",
                         elide(holder.module, 60));
    }
    const std::string_view last = std::string_view(holder.expression).substr(holder.expression.rfind('.') + 1);
    const bool is_private = (holder.traits & BelongsToLibrary) != 0 || (!holder.owner.empty() && last.starts_with('_'));
    const std::string owner = elide(holder.owner.empty() ? holder.module : holder.owner, 60);
    const std::string release = holder.release_method.empty() ? ""
                                                              : fmt::format(" {} has {}(), which may empty it.", owner,
                                                                            elide(holder.release_method, 60));
    if (is_private) {
        return fmt::format(
            "{} belongs to {}. Find the call of yours that adds to it, and close, remove or reuse what that makes.{}",
            name, owner, release);
    }
    if (finding.kind == FindingKind::Buildup) {
        return fmt::format(
            "The peak grows with the length of each round. Keep a summary of each item in {}, or empty it more "
            "often.{}",
            name, release);
    }
    if (holder.has(IsMeasuredInBytes) && holder.has(StandsForMany) && holder.item_type.empty()) {
        return fmt::format("Set {} to None once it has been used, or drop the items that are done.", name);
    }
    if ((holder.traits & IsOneObject) != 0) {
        return fmt::format("Write {} out in parts and start it anew, or keep only its latest part.", name);
    }
    return fmt::format(
        "Take out of {} what is no longer needed, keep a summary of each item instead, or give it a bound.{}", name,
        release);
}

std::string advice_for_site(const Finding& finding, const BlamedSite& site) {
    const std::string place = elide(analysis::short_place(site.place), 80);
    const bool is_python = site.place.language == Language::Python;
    if (finding.kind == FindingKind::Buildup) {
        return fmt::format(
            "The peak grows with the length of each round. Free what {} makes sooner, or keep less of it.", place);
    }
    if (site.domain == Domain::Gpu) {
        return "Find the list or running sum that keeps them, and keep tensor.item() or tensor.detach().cpu() instead.";
    }
    if (site.domain == Domain::Mapping) {
        return fmt::format("Close or unmap what {} maps.", place);
    }
    if (!is_python && site.place.origin == Origin::User) {
        return fmt::format("Free what {} allocates on every path, or drop it from the container that keeps it.", place);
    }
    const std::string_view library = site.native ? base_name(site.native->library) : "";
    if (library.starts_with("libffi") || library.starts_with("_ctypes") || library.starts_with("_cffi")) {
        return "This line asks for memory through ctypes or cffi. Free each block that it gets, with the function that "
               "belongs to it.";
    }
    if (analysis::runs_in(site.frames, "libc10") || analysis::runs_in(site.frames, "_multiarray_umath")) {
        return fmt::format(
            "Find the list, dict, callback or model that keeps what {} makes, and drop it there. A slice keeps its "
            "whole array: keep a copy instead.",
            place);
    }
    return fmt::format("Find what keeps the results of {}, and release, close or drop them when you are done.", place);
}

std::string advice_for_garbage(const analysis::Garbage& garbage) {
    return fmt::format(
        "Break the cycle, with a weakref or by clearing the link back when done; or {}. The collector counts objects, "
        "not bytes, so a few large ones can wait for long.",
        garbage.collector_is_off ? "turn the collector on with gc.enable()"
                                 : "call gc.collect() at the end of each step or epoch");
}

std::string advice_for_replacement(const std::string& allocator) {
    if (allocator == "jemalloc") {
        return "Set MALLOC_CONF=dirty_decay_ms:0,muzzy_decay_ms:0, so that freed pages go back at once.";
    }
    if (allocator == "tcmalloc") {
        return "Set TCMALLOC_AGGRESSIVE_DECOMMIT=1, so that freed pages go back at once.";
    }
    if (allocator == "mimalloc") {
        return "Set MIMALLOC_PURGE_DELAY=0 (before version 2.1: MIMALLOC_PAGE_RESET=1 and MIMALLOC_RESET_DELAY=0), so "
               "that freed pages go back at once.";
    }
    return fmt::format("Run without {}, or {}.", allocator, try_jemalloc);
}

}  // namespace

std::string advice_for(const Finding& finding) {
    const auto* kept = std::get_if<KeptBlocks>(&finding.cause);
    if (kept != nullptr && kept->is_reservation) {
        return "The growth ends when that is full. If it will not fit, make it smaller, use a narrower type, or map it "
               "from a file.";
    }
    const Holder* holder = finding.holder ? &finding.holder->row.holder : nullptr;
    if (const Remedy* remedy =
            known_remedy(finding, holder, finding.holder ? finding.holder->row.kept_at : std::nullopt)) {
        return remedy->advice;
    }
    if (kept != nullptr && kept->garbage) {
        return advice_for_garbage(*kept->garbage);
    }
    const bool is_unproven = kept != nullptr && !(finding.holder && finding.holder->proven);
    if (const std::string advice = is_unproven ? advice_for_grown_container(finding, *kept) : ""; !advice.empty()) {
        return advice;
    }
    if (const std::string advice = holder != nullptr ? advice_by_traits(*holder) : ""; !advice.empty()) {
        return advice;
    }
    if (kept != nullptr && kept->final_size) {
        return finding.is_growth() ? "Lower the bound, or keep less in each item."
                                   : "Nothing needs fixing if that much fits. To use less, lower the bound.";
    }
    if (finding.site && finding.site->is_pinned()) {
        return "Keep clone() of a pinned tensor rather than the tensor, or turn pin_memory off. PyTorch rounds each "
               "pinned block up to a power of two, and keeps it for reuse.";
    }
    if (holder != nullptr && finding.on_gpu && holder->kind != HolderKind::NativeGlobal &&
        !holder->has(BelongsToLibrary)) {
        return fmt::format(
            "Keep tensor.cpu() or tensor.item() in `{}` rather than the tensor on the GPU, or take out what is no "
            "longer needed.",
            elide(holder->expression, 120));
    }
    if (holder != nullptr) {
        return advice_for_holder(finding, *holder);
    }
    if (finding.site && kept != nullptr && kept->lost_samples && finding.site->native) {
        const Frame& maker = *finding.site->native;
        return maker.origin == Origin::User
                   ? fmt::format("Free what {} allocates on every path, since its last pointer is dropped.",
                                 elide(analysis::short_place(maker), 80))
                   : fmt::format(
                         "The last pointer to what {0} allocates is dropped. If its call returns something that you "
                         "have to free, free it. Otherwise {0} leaks: try a newer version, or report it.",
                         elide(base_name(maker.library), 80));
    }
    if (finding.site) {
        return advice_for_site(finding, *finding.site);
    }
    return kept != nullptr ? "Run 'memtide report --group-by file', or '--group-by library', to see what those lines "
                             "have in common."
                           : "Find what keeps that library's objects, and drop them when you are done. If nothing "
                             "does, the pool keeps what was freed: see the library's settings for giving memory back.";
}

std::string advice_for_segments(const Finding& finding, const analysis::KeptSegments& kept) {
    const std::string of_holder = finding.holder ? advice_for(finding) + " " : "";
    if (!kept.example) {
        return of_holder + "Unmap, close and unlink each segment when done with it, or copy out what you keep.";
    }
    const Segment& segment = kept.example->segment;
    if (base_name(segment.name).starts_with("torch_")) {
        return of_holder +
               "A tensor that comes from a DataLoader worker or a queue lives in shared memory, and so does every view "
               "of it. Keep tensor.clone() instead, or only the numbers that you need.";
    }
    if (segment.kind == SegmentKind::SystemV) {
        return of_holder +
               "Remove each segment with shmctl(IPC_RMID) and detach it when done. 'ipcs -m' lists those left, and "
               "ipcrm removes them.";
    }
    if (segment.kind != SegmentKind::File || segment.unlinked) {
        return of_holder + "Unmap each segment and close its descriptor when done with it, or copy out what you keep.";
    }
    return of_holder + (kept.example->mapped_by.empty() && kept.example->held_by.empty()
                            ? "Delete the files when done with them (for a SharedMemory, unlink() as well as close()), "
                              "or write them to a disk. They stay in RAM even after the job ends."
                            : "Close and unlink each segment when done with it (in Python, close() and unlink()), or "
                              "write it to a disk.");
}

std::string advice_for_retention(const analysis::Retention& retention) {
    using enum analysis::Retention::Allocator;
    switch (retention.allocator) {
        case Python:
            return "A few survivors pin each of its pools. Set PYTHONMALLOC=malloc, so that the holes can be used for "
                   "other sizes; or make the short-lived objects in a worker process.";
        case Replacement:
            return advice_for_replacement(retention.name) +
                   " If that changes nothing, a few survivors pin each page: make what is short-lived in a worker "
                   "process.";
        case ThreadArenas:
            // jemalloc is no cure here: it has arenas too, and an idle thread's never decays.
            return "Set MALLOC_ARENA_MAX=1, so that the threads reuse what each other free; or call malloc_trim(0) now "
                   "and then.";
        case InnerHeap:
            return retention.name == "Arrow" ? "Call pyarrow.default_memory_pool().release_unused() now and then, or "
                                               "set ARROW_DEFAULT_MEMORY_POOL=system."
                                             : "Have that allocator reuse or give back what is freed.";
        case Glibc:
            break;
    }
    std::int64_t smallest = 128 * kib;
    for (const auto& line : retention.turnover) {
        smallest = std::min(smallest, line.average_block.count);
    }
    return fmt::format(
        "Set MALLOC_MMAP_THRESHOLD_={}, so that such blocks go back when freed; or {}; or call malloc_trim(0) now and "
        "then. Holes stay because small blocks that are kept lie between them: copy what you keep out of a large "
        "buffer rather than shrink that in place.",
        std::bit_floor(static_cast<std::uint64_t>(smallest) * 3 / 4), try_jemalloc);
}

std::string advice_for_runtime(std::string_view runtime) {
    return runtime == "JVM"
               ? "To see what is live in it, run 'jcmd PID GC.class_histogram' twice and compare. -Xmx bounds it."
           : runtime == "V8" ? "To see what is live in it, start node with --heapsnapshot-signal=SIGUSR2 and compare "
                               "two snapshots. --max-old-space-size bounds it."
           : runtime == "Go" ? "To see what is live in it, compare two heap profiles with 'go tool pprof -diff_base'. "
                               "GOMEMLIMIT bounds it."
                             : "Use that runtime's own heap profiler to see what is live in it.";
}

}  // namespace memtide::wording
