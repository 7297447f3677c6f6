#pragma once

#include <variant>

#include "model/holder.hpp"
#include "model/ledger.hpp"
#include "model/loop.hpp"
#include "model/progress.hpp"
#include "model/run.hpp"
#include "model/snapshot.hpp"
#include "model/stack.hpp"
#include "model/variable.hpp"
#include "wire/records.hpp"

// What the recorder's loop hands to the thread that finds symbols and writes the capture.

namespace memtide::record {

struct Notice {
    /// A later notice on the same topic replaces this one.
    std::string topic;
    std::string text;
};

struct RawModule {
    std::uint64_t key = 0;
    std::string path;
    std::string build_id;
    bool interpreter = false;
    /// Where it was first seen, in case the path no longer leads to it.
    Pid pid;
    std::uint64_t address = 0;
};

struct RawFunction {
    std::uint64_t key = 0;
    std::string name;
    std::string file;
};

struct RawStack {
    std::uint64_t key = 0;
    std::vector<wire::StackFrame> frames;
    /// Since 1970, of the first program that had it. A file that has changed since may not be what that runs.
    Time program_started{};
};

/// Gives the next provisional StackId, counting from 1, its meaning. All messages use
/// provisional ids, because only symbols can show that two stacks of addresses are the same.
struct StackUse {
    std::uint64_t key = 0;
    Domain domain = Domain::Heap;
    std::string heap;
    GpuId gpu;
    /// The key of the stack that waits for a backward pass, or 0.
    std::uint64_t caller = 0;
};

/// A line that was found in the source to add to a holder.
struct KeepingLine {
    HolderId holder;
    Frame frame;
    /// Since 1970.
    Time program_started{};
};

using Histograms = std::vector<HistogramBucket>;
using BlockLives = std::vector<BlockLife>;

struct GpuBlockLives {
    BlockLives lives;
};

using Message =
    std::variant<Image, Gpu, Notice, Sample, RawModule, RawFunction, RawStack, StackUse, Snapshot, Histograms,
                 BlockLives, Segment, SegmentUse, Listing, Request, Step, Mark, PrintedLine, Holder, HolderLength,
                 Census, FullCollection, Shutdown, NotebookCell, KeepingStack, KeepingLine, VariableSnapshot,
                 GpuBlockLives, GpuError, GpuMap, Loop, LoopCount, FoundPhase>;

class MessageSink {
public:
    virtual ~MessageSink() = default;
    /// Never waits for the disk.
    virtual void post(Message message) = 0;
};

}  // namespace memtide::record
