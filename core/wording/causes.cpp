#include "wording/causes.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "model/quantities.hpp"
#include "model/text.hpp"
#include "wording/limits.hpp"
#include "wording/remedies.hpp"
#include "wording/words.hpp"

namespace memtide::wording {
namespace {

using analysis::Finding;

/// "12 × socket, 3 × pipe"
std::string describe_gains(std::span<const ListingEntry> gains) {
    std::vector<std::string> parts;
    for (const ListingEntry& entry : gains) {
        if (entry.amount > gains.front().amount / 8) {
            parts.push_back(fmt::format("{} × {}", format_count(entry.amount), elide(entry.name, 80)));
        }
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe_climb(const Finding& finding, std::string_view things) {
    return fmt::format("There were {} more {} at {} than at {}.", format_count(finding.count.value_or(0)), things,
                       format_time(finding.range.to), format_time(finding.began.value_or(finding.range.from)));
}

CauseText text_for(const Finding& finding, const analysis::KeptBlocks& kept) {
    return text_of_kept_blocks(finding, kept);
}

CauseText text_for(const Finding& finding, const analysis::GrowingPool& pool) {
    if (!pool.runtime.empty()) {
        return {.what = fmt::format("A managed heap ({}) grows in {}{}. Its objects cannot be seen from outside.",
                                    pool.runtime, who(finding.processes),
                                    pool.final_size ? ", up to its bound of " + format_bytes(*pool.final_size) : ""),
                .advice = advice_for_runtime(pool.runtime)};
    }
    return {.what = fmt::format("The private pool of {} grows in {}. Its blocks cannot be seen, so no line is named.",
                                elide(pool.library, 60), who(finding.processes)),
            .advice = advice_for(finding)};
}

CauseText text_for(const Finding& finding, const analysis::UntracedHeap& heap) {
    constexpr std::array steps{"Record the job with 'memtide run', without --no-stacks, to get the line.",
                               "To get the line, attach again with --inject, or launch the job with 'memtide run'.",
                               "The probe was not loaded in this process: the notices say why, and what to do."};
    const std::string step = steps.at(static_cast<std::size_t>(heap.why));
    return {.what = fmt::format("{} in {}.",
                                heap.is_python ? "Python's arenas of small objects grow" : "The malloc heap grows",
                                who(finding.processes)),
            .evidence = {"Without stacks, live blocks cannot be told from freed ones that the allocator has kept."},
            .advice = finding.holder ? advice_for(finding) + " " + step : step};
}

CauseText text_for(const Finding& finding, const analysis::Retention& retention) {
    const std::array<std::string, 5> allocators{
        "glibc's malloc", "glibc's malloc, in its arenas for threads,", "CPython's allocator of small objects",
        fmt::format("The allocator of the heap \"{}\"", elide(retention.name, 40)), retention.name};
    CauseText text{
        .what = fmt::format("{} keeps memory that {} has freed, and neither reuses nor returns it.",
                            allocators.at(static_cast<std::size_t>(retention.allocator)), who(finding.processes)),
        .evidence = {fmt::format("{} is now freed but resident; live blocks do not explain the growth.",
                                 format_bytes(retention.free_at_end))},
        .advice = advice_for_retention(retention)};
    for (const auto& [place, allocated, average_block] : retention.turnover) {
        text.evidence.push_back(fmt::format("{} went through {} in blocks of {} on average.", describe_place(place),
                                            format_bytes(allocated), format_bytes(average_block)));
    }
    return text;
}

CauseText text_for(const Finding& finding, const analysis::KeptSegments& kept) {
    if (finding.site && finding.site->is_pinned()) {
        return {.what = fmt::format("Pinned host memory is kept by {}.", who(finding.processes)),
                .advice = advice_for(finding)};
    }
    CauseText text{.what = fmt::format("Shared memory is kept by {}.", who(finding.processes)),
                   .advice = advice_for_segments(finding, kept)};
    if (const auto& example = kept.example) {
        const std::string name = elide(example->segment.name, 80);
        const std::string segments = kept.count == 1
                                         ? "the segment " + name
                                         : fmt::format("{} segments like {}", format_count(kept.count), name);
        if (example->mapped_by.empty() && example->held_by.empty()) {
            text.what = fmt::format("The job has left {} in memory, which nobody maps or holds.", segments);
        } else {
            text.what = fmt::format("Shared memory is kept by {}: {}.", who(finding.processes), segments);
            text.what_and_where =
                finding.site ? fmt::format("Shared memory is kept by {}: {}, mapped at {}.", who(finding.processes),
                                           segments, describe_place(finding.site->place))
                             : "";
        }
        if (kept.creator) {
            text.evidence.push_back(fmt::format("The one named was made by {}.", *kept.creator));
        }
        if (example->segment.kind == SegmentKind::File && example->segment.unlinked) {
            text.evidence.emplace_back("They are unlinked, so ls does not show them.");
        }
    }
    if (kept.guessed > Bytes{}) {
        text.evidence.push_back(
            fmt::format("memtide did not see who created {} of these files. It counts them because the job wrote that "
                        "much when they appeared.",
                        format_bytes(kept.guessed)));
    }
    for (const analysis::Forecast& later : kept.later_limits) {
        text.evidence.push_back(describe(later));
    }
    return text;
}

CauseText text_for(const Finding& finding, const analysis::Copying& copying) {
    return {
        .what =
            fmt::format("Nothing is allocated: pages inherited by a fork are written to, and so copied, in {}.{}",
                        who(finding.processes),
                        copying.of_python_objects ? " Merely reading a Python object writes its reference count." : ""),
        .evidence = {copying.is_per_generation
                         ? "It ends when the workers exit or have copied everything, and starts again with each fork."
                         : "RSS does not show it, since a copy takes the place of a shared page. It ends at one copy "
                           "of the data for each worker."},
        .advice = copying.of_python_objects
                      ? "Keep the data that the workers read in NumPy or Arrow arrays or in tensors (not of dtype "
                        "object), rather than in lists and dicts. If it is the collector that touches it, call "
                        "gc.freeze() before forking. Fewer workers make fewer copies."
                      : "Do not write to inherited data in place: work on the part that each worker needs, or put the "
                        "data in shared memory before forking. Fewer workers make fewer copies."};
}

CauseText text_for(const Finding& finding, const analysis::ThreadPileUp& threads) {
    if (!threads.count_grows) {
        return {.what = fmt::format("Stacks grow in {}, though the number of running threads does not.",
                                    who(finding.processes)),
                .advice =
                    "A thread that has ended keeps its stack until it is joined: join or detach each one. Otherwise, "
                    "look for recursion that goes ever deeper."};
    }
    CauseText text{.what = fmt::format("Threads are started and never end, in {}.", who(finding.processes)),
                   .evidence = {describe_climb(finding, "threads")},
                   .advice =
                       "Make one pool, client or executor and reuse it, or shut each one down; a thread that waits "
                       "needs something to tell it to stop."};
    if (finding.bytes && threads.heap > Bytes{}) {
        text.size = fmt::format("{} in their stacks, {} on the heap", format_bytes(*finding.bytes - threads.heap),
                                format_bytes(threads.heap));
    }
    if (!threads.names.empty()) {
        text.evidence.push_back("By name: " + describe_gains(threads.names) + ".");
    }
    return text;
}

CauseText text_for(const Finding& finding, const analysis::OpenDescriptors& open) {
    CauseText text{
        .what = fmt::format("Files, sockets or pipes are opened and never closed, in {}.", who(finding.processes)),
        .evidence = {describe_climb(finding, "open in " + finding.processes.front().name)},
        .advice =
            "Close each one when done with it (in Python, open it in a 'with' block), or open one and reuse it. "
            "Raising 'ulimit -n' only puts the failure off."};
    if (!open.targets.empty()) {
        text.evidence.push_back("The new ones: " + describe_gains(open.targets) + ".");
    }
    return text;
}

CauseText text_for(const Finding& finding, const analysis::ChildProcesses& children) {
    if (children.piled_up) {
        CauseText text{
            .what = fmt::format("Child processes are started and left alive: {} more than at {}.",
                                format_count(*finding.count), format_time(finding.began.value_or(finding.range.from))),
            .advice =
                "Make one pool, loader or environment and reuse it, or close and join each one when done with it."};
        if (children.survivors > 0) {
            text.evidence.push_back(fmt::format("{} were still running when the job had ended.", children.survivors));
        }
        return text;
    }
    constexpr std::size_t most_pids = 8;
    std::string pids;
    for (const analysis::ProcessShare& each :
         std::span(finding.processes).first(std::min(finding.processes.size(), most_pids))) {
        pids += fmt::format(" {}", each.pid.value);
    }
    return {.headline = fmt::format(
                "Orphans: {} of RAM{}.", format_bytes(*finding.bytes),
                children.on_gpus > Bytes{} ? " and " + format_bytes(children.on_gpus) + " of GPU memory" : ""),
            .what = fmt::format("The job ended and left {} running.", who(finding.processes)),
            .advice = fmt::format("If they are still there (ps -p{}), end them. In the job, join or terminate its "
                                  "children before it exits; prctl(PR_SET_PDEATHSIG) in a child also covers a kill.",
                                  pids)};
}

CauseText text_for(const Finding& finding, const analysis::GpuGrowth& growth) {
    return text_of_gpu_growth(finding, growth);
}

CauseText text_for(const Finding& finding, const analysis::GpuOutOfMemory& oom) {
    return text_of_gpu_error(finding, oom);
}

CauseText locate(const analysis::UnexplainedGrowth& growth, const std::string& where) {
    using enum analysis::UnexplainedGrowth::Where;
    switch (growth.where) {
        case StaticData:
            return {.what = fmt::format("A static array of the program or of a library is being filled, in {}.", where),
                    .advice =
                        "It stops at the array's size. 'nm --size-sort' on the program and its libraries shows the "
                        "large ones."};
        case ClosedProcess:
            return {.what = fmt::format("Memory grows where it cannot be inspected, in {}.", where),
                    .advice =
                        "If the process runs as another user, record as root. Otherwise compare two copies of "
                        "/proc/PID/smaps."};
        case MappingsWithoutProbe:
            return {
                .what = fmt::format("Mappings outside glibc's and Python's allocators grow in {}.", where),
                .advice =
                    "Record the job with 'memtide run' and stacks, which follows mmap and any replacement for malloc."};
        case UnhookedMappings:
            return {.what = fmt::format(
                        "Mappings that no hook saw being made grow in {}: by a raw system call, or in an allocator "
                        "built into a library. They are outside malloc, so this is not fragmentation.",
                        where),
                    .advice =
                        "Find who maps these addresses with 'strace -f -k -e trace=mmap'. An allocator of your own can "
                        "register its blocks through memtide.h."};
        case BeyondTracemalloc:
            return {.what =
                        "Memory grows where tracemalloc cannot see: in tensors or other native memory, in what the "
                        "allocator keeps, or in shared memory.",
                    .advice = "Record the job with 'memtide run', which names the cause and the line."};
        case Footprint:
            break;
    }
    return {.what = fmt::format(
                "Memory grows in {}, and {}.", where,
                growth.has_stacks ? "no one site does so clearly" : "the capture holds no stacks to say why"),
            .advice = "Record the job with 'memtide run', for longer if need be, which names the cause and the line."};
}

CauseText text_for(const Finding& finding, const analysis::UnexplainedGrowth& growth) {
    CauseText text = locate(growth, who(finding.processes));
    for (const auto& [pid, entry, gain] : growth.mappings) {
        text.evidence.push_back(fmt::format("In pid {}, the mapping {:x}-{:x} ({}) grew by {}, to {} resident.",
                                            pid.value, entry.start, entry.end,
                                            entry.name.empty() ? "anonymous" : elide(entry.name, 80),
                                            format_bytes(gain), format_bytes({entry.amount})));
    }
    return text;
}

CauseText text_for(const Finding& finding, const analysis::OomKill& kill) {
    constexpr std::array proofs{
        "The cgroup counted an OOM kill when this process ended.",
        "The cgroup counted an OOM kill when this process ended. The count does not say which process was killed.",
        "The recording breaks off there, as it does when the kill takes a whole container.",
        "The job was killed near its limit, but the kernel counted no OOM kill. systemd-oomd, earlyoom or a scheduler "
        "may have killed it."};
    const bool sure = finding.confidence != analysis::Confidence::Low;
    CauseText text{
        .headline =
            fmt::format("Out of memory: {} at {}.", sure ? "killed" : "a probable kill", format_time(kill.time)),
        .what = fmt::format("The OOM killer {}ended {}{}{}.", sure ? "" : "probably ", who(finding.processes),
                            finding.bytes ? ", with the job at " + format_bytes(*finding.bytes) : "",
                            kill.limit ? " against " + describe(*kill.limit) : ""),
        .evidence = {proofs.at(static_cast<std::size_t>(kill.proof))},
        .advice = kill.follows_growth
                      ? "Cure the growth that the next finding describes. A higher limit would only put the kill off."
                      : "No steady growth led up to it: the job asked for more at once than there was. Work in smaller "
                        "pieces, or raise the limit."};
    for (const auto& [site, bytes] : kill.sites) {
        text.evidence.push_back(
            fmt::format("In the last snapshot, {} held {}.", describe_place(site.place), format_bytes(bytes)));
    }
    for (const analysis::LastRequest& last : kill.requests) {
        text.evidence.push_back(describe(last));
    }
    return text;
}

CauseText text_for(const Finding& finding, const analysis::Spike& spike) {
    const std::string reached =
        fmt::format("Memory reached {} for at most {}", format_bytes(spike.top), format_time(spike.range.length()));
    CauseText text{
        .headline = fmt::format("Spike: {} at {}.", format_bytes(*finding.bytes), format_time(spike.range.from)),
        .what = reached + ", and fell again.",
        .what_and_where = finding.site ? fmt::format("{}, with what {} made, and fell again.", reached,
                                                     describe_place(finding.site->place))
                                       : "",
        .advice =
            "It is given back, but a limit has to allow for it. To lower it, work in smaller pieces or in place."};
    for (const auto& [site, bytes] : spike.sites) {
        text.evidence.push_back(fmt::format("{} held {} at the top.", describe_place(site.place), format_bytes(bytes)));
    }
    if (spike.between_polls) {
        text.evidence.emplace_back("It came and went between two readings; the kernel's high-water mark shows it.");
    }
    return text;
}

CauseText text_for(const Finding& finding, const analysis::FileCache& cache) {
    return {.what = (cache.is_mapped
                         ? fmt::format("RSS rises with pages of mapped files, in {}.", who(finding.processes))
                         : "The cgroup's usage rises with cached pages of the files that the job reads or writes.") +
                    " The kernel drops them when it needs the room.",
            .advice =
                "Nothing needs fixing. If a monitor counts these pages, have it watch anonymous memory instead; or "
                "drop them after use, with madvise(MADV_DONTNEED) and posix_fadvise(POSIX_FADV_DONTNEED)."};
}

}  // namespace

CauseText text_of_cause(const Finding& finding) {
    return std::visit([&](const auto& cause) { return text_for(finding, cause); }, finding.cause);
}

}  // namespace memtide::wording
