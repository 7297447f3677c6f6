#pragma once

#include <cstddef>
#include <cstdint>

// What the probe tells the recorder. Both come from one build, so the layout is private and carries one version.
// Times are CLOCK_MONOTONIC nanoseconds.

namespace memtide::wire {

enum class RecordType : std::uint8_t {
    Padding = 1,
    Allocation,
    Release,
    ResizeEnd,
    Stack,
    Module,
    Function,
    Fork,
    Start,
    Interpreter,
    Pool,
    SharedFile,
    Refusal,
    HeapName,
    WatchedRelease,
    GpuEvent,
    VisibleGpus,
};
constexpr RecordType last_record_type = RecordType::VisibleGpus;

/// A heap that cuts its blocks from the memory of malloc or of a mapping. 0 stands for none.
using HeapId = std::uint8_t;
constexpr HeapId arrow_heap = 1;
constexpr HeapId last_heap = 15;

/// Blocks of two heaps can start at one address, so records carry the heap in the bits that no address uses.
constexpr unsigned heap_shift = 56;
constexpr std::uint64_t key_in_heap(HeapId heap, std::uint64_t address) {
    return address | std::uint64_t{heap} << heap_shift;
}
constexpr HeapId heap_of(std::uint64_t key) {
    return static_cast<HeapId>(key >> heap_shift & last_heap);
}
constexpr std::uint64_t address_in(std::uint64_t key) {
    return key & ((std::uint64_t{1} << heap_shift) - 1);
}

enum class Source : std::uint8_t {
    Heap,
    Python,
    Mapping,
    SharedMapping,
    /// Of the same kind as the range that this thread last released provisionally.
    Remapping,
    /// A mapping that is meant to stay mostly untouched. It counts for nothing until its pages have been looked at.
    Reservation,
};

struct Allocation {
    static constexpr RecordType type = RecordType::Allocation;
    std::uint64_t time;
    std::uint64_t address;
    /// What the block takes up, with the allocator's rounding and header.
    std::uint64_t size;
    std::uint64_t stack;
    /// How many blocks this one stands for: the inverse of its chance to be sampled.
    double weight;
    std::uint32_t thread;
    Source source;
};

struct Release {
    static constexpr RecordType type = RecordType::Release;
    std::uint64_t time;
    std::uint64_t address;
    /// 0 for a block, or the length of an unmapped range.
    std::uint64_t length;
    /// Set only by realloc and mremap, which may still fail. A ResizeEnd follows.
    std::uint32_t provisional_for_thread;
};

/// Comes after the Allocation of the resized block, if that was sampled.
struct ResizeEnd {
    static constexpr RecordType type = RecordType::ResizeEnd;
    std::uint64_t time;
    /// What stays as it was because the resize failed, or 0.
    std::uint64_t kept_address;
    std::uint32_t thread;
};

/// Keys are hashes of content, so they mean the same in every process and survive the reuse of an address.
struct StackFrame {
    static constexpr std::uint64_t python_bit = 1ULL << 63U;
    /// The key of a Module or a Function.
    std::uint64_t code;
    /// An address within the call instruction, as the module's file counts them; or python_bit and a line.
    std::uint64_t position;
};

/// Followed by its StackFrames, innermost first.
struct Stack {
    static constexpr RecordType type = RecordType::Stack;
    std::uint64_t key;
};

/// Followed by the build id, then the path.
struct Module {
    static constexpr RecordType type = RecordType::Module;
    std::uint64_t key;
    std::uint64_t address;
    std::uint32_t build_id_length;
    std::uint8_t interpreter;
};

/// A Python function. Followed by its name, then its file, in UTF-8.
struct Function {
    static constexpr RecordType type = RecordType::Function;
    std::uint64_t key;
    std::uint32_t name_length;
};

/// Marks the position in the parent's ring at which a child inherits the live blocks.
struct Fork {
    static constexpr RecordType type = RecordType::Fork;
    std::uint64_t time;
    std::uint64_t token;
};

/// The first record of a forked child.
struct Start {
    static constexpr RecordType type = RecordType::Start;
    std::uint64_t time;
    std::uint64_t token;
};

/// A mapping that an allocator made to cut blocks from. It ends with a Release of its range.
struct Pool {
    static constexpr RecordType type = RecordType::Pool;
    enum class Owner : std::uint8_t { Malloc, Python, InnerHeap };
    std::uint64_t time;
    std::uint64_t address;
    std::uint64_t length;
    Owner owner;
};

/// The image has mapped a tmpfs file that has a name, and so may stay when nobody maps it any more.
struct SharedFile {
    static constexpr RecordType type = RecordType::SharedFile;
    std::uint64_t time;
    std::uint64_t device;
    std::uint64_t inode;
};

/// A request that failed for want of memory.
struct Refusal {
    static constexpr RecordType type = RecordType::Refusal;
    std::uint64_t time;
    std::uint64_t size;
    std::uint64_t stack;
};

/// A heap that the job has registered. Followed by its name.
struct HeapName {
    static constexpr RecordType type = RecordType::HeapName;
    std::uint64_t time;
    HeapId heap;
};

/// A block that the recorder has asked to have watched is being freed or resized.
struct WatchedRelease {
    static constexpr RecordType type = RecordType::WatchedRelease;
    std::uint64_t time;
    /// As Ring::watches had it.
    std::uint64_t watch;
    /// When the probe began to watch. Until then the address may have passed to another block.
    std::uint64_t since;
    std::uint64_t stack;
    std::uint8_t is_resize;
};

/// Marks the address in a Release of a block on a GPU, for whose own event the ring had no room.
constexpr std::uint64_t gpu_bit = std::uint64_t{1} << 60U;

enum class GpuPlatform : std::uint8_t { Cuda, Rocm, Xpu };

struct GpuEvent {
    static constexpr RecordType type = RecordType::GpuEvent;
    enum class Kind : std::uint8_t {
        /// PyTorch's caching allocator reports these, with its totals after each.
        Allocation,
        Release,
        Refusal,
        /// It takes a segment from the driver, or gives one back.
        SegmentAllocation,
        SegmentRelease,
        /// Without that allocator, each block comes from the driver.
        DirectAllocation,
        DirectRefusal,
    };
    std::uint64_t time;
    std::uint64_t address;
    std::uint64_t size;
    std::uint64_t allocated;
    std::uint64_t reserved;
    /// Both may be 0. The second is the stack that waits in backward(), if this thread may be working for it.
    std::uint64_t stack;
    std::uint64_t caller;
    Kind kind;
    /// As the job counts its devices.
    std::uint8_t device;
};

/// Comes before an image's first GpuEvent. Followed by the value of CUDA_VISIBLE_DEVICES or its like, if that is set.
struct VisibleGpus {
    static constexpr RecordType type = RecordType::VisibleGpus;
    std::uint64_t time;
    GpuPlatform platform;
    /// CUDA_DEVICE_ORDER makes CUDA count as NVML does, rather than from the fastest.
    std::uint8_t in_bus_order;
};

struct Interpreter {
    static constexpr RecordType type = RecordType::Interpreter;
    enum class Support : std::uint8_t { Full, UnknownVersion, FreeThreaded };
    /// As PY_VERSION_HEX.
    std::uint32_t version;
    Support support;
};

}  // namespace memtide::wire
