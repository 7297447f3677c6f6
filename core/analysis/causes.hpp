#pragma once

#include <algorithm>
#include <variant>

#include "analysis/queries/holders.hpp"
#include "analysis/queries/ledger.hpp"
#include "analysis/queries/limits.hpp"

// What is known about each kind of cause. These are facts: core/wording turns them into sentences.

namespace memtide::analysis {

struct BlamedSite {
    Frame place;
    std::optional<std::string> source;
    StackId stack;
    Domain domain = Domain::Heap;
    /// The inner heap that the blocks come from, if any.
    std::string heap;
    /// The innermost function outside the allocator, unless the interpreter made the request itself.
    std::optional<Frame> native;
    /// The whole stack, innermost first.
    std::vector<Frame> frames;
    /// The few frames that tell most, outermost first.
    std::vector<Frame> call_path;

    /// Host memory that a GPU's driver has locked, for fast copies.
    bool is_pinned() const {
        return std::ranges::any_of(frames, [](const Frame& frame) {
            return frame.language == Language::Native && frame.function.find("HostAlloc") != std::string::npos;
        });
    }
};

struct BlamedHolder {
    HolderRow row;
    /// Sampled blocks of the site can be reached from it. Otherwise it only fits, and grows in step.
    bool proven = false;
    std::optional<double> items_per_step;
};

struct StackShare {
    StackId stack;
    double bytes = 0;
    std::int64_t blocks = 0;
};

struct SiteShare {
    BlamedSite site;
    Bytes bytes;
};

struct ProcessShare {
    Pid pid;
    /// "train.py (pid 41)"
    std::string name;
    Bytes bytes;
};

/// Objects that only the cycle collector can free.
struct Garbage {
    std::string type;
    bool collector_is_off = false;
    /// Sampled blocks were reached from it. Otherwise it has objects of the extension that made them.
    bool proven = true;
};

/// Blocks that are still live: a leak, a buildup, something that fills, or garbage.
struct KeptBlocks {
    /// Largest first. With `holes` they add up to the finding's bytes.
    std::vector<SiteShare> sites;
    /// Freed memory that lies between the kept blocks, and so cannot be given back.
    Bytes holes;
    /// The size at which it stops, if it has a bound.
    std::optional<Bytes> final_size;
    /// Nothing is allocated: one block becomes resident as it is written.
    bool is_reservation = false;
    /// How often a buildup was freed, and whether that was by the end of its processes.
    int releases = 0;
    bool ends_with_processes = false;
    std::optional<Garbage> garbage;
    /// So many sampled blocks were seen to have nothing that points to them.
    std::optional<std::int64_t> lost_samples;
    /// A census was taken while it grew.
    bool holder_was_sought = false;
    /// Containers of the same processes that grew all the while, blamed or not.
    std::vector<Holder> grown_containers;
    std::vector<TypeRow> types;
    /// Blocks from before an injection are still being freed, and the site may only be replacing them.
    bool may_be_replacing = false;
};

/// A pool that cannot be seen into.
struct GrowingPool {
    /// The library that maps it, or else the runtime as ListingKind::Runtime names it.
    std::string library;
    std::string runtime;
    std::optional<Bytes> final_size;
};

/// The heap grows where there are no stacks.
struct UntracedHeap {
    enum class Why { NoStacks, PlainAttach, NoProbe };

    Why why = Why::NoStacks;
    bool is_python = false;
};

struct Retention {
    enum class Allocator { Glibc, ThreadArenas, Python, InnerHeap, Replacement };
    struct Turnover {
        Frame place;
        Bytes allocated;
        Bytes average_block;
    };

    Allocator allocator = Allocator::Glibc;
    /// Of a replacement or an inner heap.
    std::string name;
    Bytes free_at_end;
    /// The lines whose freed blocks leave the holes.
    std::vector<Turnover> turnover;
};

struct KeptSegments {
    /// One of the commonest kind, and how many there are like it.
    std::optional<SegmentRow> example;
    std::int64_t count = 0;
    std::optional<std::string> creator;
    /// Taken for the job's only because it wrote as much when they appeared.
    Bytes guessed;
    std::vector<Forecast> later_limits;
};

struct Copying {
    /// It starts again with each generation of workers.
    bool is_per_generation = false;
    bool of_python_objects = false;
};

struct ThreadPileUp {
    /// False if only their stacks grow.
    bool count_grows = true;
    std::vector<ListingEntry> names;
    /// What the threads hold on the heap. The rest of the finding's bytes is their stacks.
    Bytes heap;
};

struct OpenDescriptors {
    std::vector<ListingEntry> targets;
};

struct ChildProcesses {
    bool piled_up = false;
    /// Those that were still running when the job had ended.
    std::int64_t survivors = 0;
    Bytes on_gpus;
};

struct GpuGrowth {
    enum class Measure { OfJob, Unattributed, WholeDevice, Stranded, Outside };

    Gpu gpu;
    Measure measure = Measure::OfJob;
    /// What PyTorch's tensors held at both ends, where that is known.
    std::optional<std::pair<Bytes, Bytes>> allocated;
};

struct GpuOutOfMemory {
    enum class Reason { Capacity, Leak, Fragmentation, Outside, Neighbour };

    Reason reason = Reason::Capacity;
    GpuError error;
    BlamedSite request;
    std::optional<Bytes> total;
    /// The lines that held most, and those whose blocks kept most free memory from being given back.
    std::vector<SiteShare> sites;
    std::vector<SiteShare> pins;
    std::optional<Bytes> largest_gap;
    std::optional<Roles> roles;
    Bytes leaked;
    /// So the request met a limit that the job had set.
    bool device_had_room = false;
};

struct UnexplainedGrowth {
    enum class Where {
        StaticData,
        ClosedProcess,
        UnhookedMappings,
        MappingsWithoutProbe,
        BeyondTracemalloc,
        Footprint
    };
    struct Mapping {
        Pid pid;
        ListingEntry entry;
        Bytes growth;
    };

    Where where = Where::Footprint;
    std::vector<Mapping> mappings;
    bool has_stacks = false;
};

struct LastRequest {
    Request request;
    BlamedSite site;
};

struct OomKill {
    enum class Proof { Counted, CountedWithoutVictim, CutOff, Signal };

    Proof proof = Proof::Counted;
    Time time{};
    std::optional<Limit> limit;
    std::vector<SiteShare> sites;
    std::vector<LastRequest> requests;
    bool follows_growth = false;
};

struct Spike {
    TimeRange range;
    Bytes top;
    /// Only the kernel's high-water mark showed it.
    bool between_polls = false;
    std::vector<SiteShare> sites;
};

struct FileCache {
    /// Otherwise the files are read or written, and only the cgroup counts their pages.
    bool is_mapped = false;
};

using Cause =
    std::variant<KeptBlocks, GrowingPool, UntracedHeap, Retention, KeptSegments, Copying, ThreadPileUp, OpenDescriptors,
                 ChildProcesses, GpuGrowth, GpuOutOfMemory, UnexplainedGrowth, OomKill, Spike, FileCache>;

}  // namespace memtide::analysis
