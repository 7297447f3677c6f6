#pragma once

#include <array>
#include <string>

#include "model/gpu.hpp"
#include "model/metric.hpp"
#include "model/stack.hpp"

namespace memtide {

/// What the footprint splits into. docs/ledger.md gives the evidence for each.
enum class Category {
    PythonObjects,
    NativeHeap,
    AllocatorFree,
    Mappings,
    Copied,
    Shared,
    Files,
    Stacks,
    StaticData,
    Profiler,
    BeforeAttach,
    Unexplained,
    // Those of a GPU.
    Allocated,
    Cached,
    Stranded,
    Outside,
};

inline constexpr std::size_t category_count = static_cast<std::size_t>(Category::Outside) + 1;
inline constexpr std::array gpu_categories{Category::Allocated, Category::Cached, Category::Stranded,
                                           Category::Outside};

inline constexpr auto host_categories = [] {
    std::array<Category, static_cast<std::size_t>(Category::Unexplained) + 1> all{};
    for (std::size_t index = 0; index < all.size(); ++index) {
        all[index] = static_cast<Category>(index);
    }
    return all;
}();

constexpr std::span<const Category> categories_of(Device device) {
    return device.is_gpu ? std::span<const Category>(gpu_categories) : host_categories;
}

constexpr Metric metric_of(Category category) {
    using enum Metric;
    if (category >= Category::Allocated) {
        return std::array{GpuProcessAllocated, GpuProcessCached, GpuProcessStranded, GpuProcessOutside}.at(
            static_cast<std::size_t>(category) - host_categories.size());
    }
    return static_cast<Metric>(static_cast<int>(Metric::PythonObjects) + static_cast<int>(category));
}
static_assert(metric_of(Category::Unexplained) == Metric::Unexplained);

inline std::string_view name_of(Category category) {
    return info_of(metric_of(category)).name;
}

/// The other categories have no sites.
constexpr Category category_of(Domain domain) {
    using enum Category;
    return std::array{NativeHeap, PythonObjects, Mappings, Shared, Allocated}.at(static_cast<std::size_t>(domain));
}

template <class Value>
struct PerCategory {
    std::array<Value, category_count> values{};

    Value& operator[](Category category) { return values[static_cast<std::size_t>(category)]; }
    const Value& operator[](Category category) const { return values[static_cast<std::size_t>(category)]; }
};

// The numbers of the enums below are stored in captures.

using SegmentId = Id<struct SegmentTag>;

enum class SegmentKind { File = 0, Memfd = 1, SystemV = 2, Anonymous = 3 };

constexpr std::string_view name_of(SegmentKind kind) {
    return std::array{"tmpfs", "memfd", "sysv", "anonymous"}.at(static_cast<std::size_t>(kind));
}

/// One object of shared memory, as it was last seen.
struct Segment {
    SegmentId id;
    SegmentKind kind = SegmentKind::File;
    std::string name;
    /// The pages that exist, not its length.
    Bytes size;
    bool unlinked = false;
    /// Older than the recording.
    bool preexisting = false;
    /// Empty if it is that, or if its making was not seen.
    ImageId creator;
    Time appeared{};
    /// Empty if it outlasted the recording.
    std::optional<Time> vanished;

    bool operator==(const Segment&) const = default;
};

struct SegmentUse {
    SegmentId segment;
    ImageId image;
    bool maps = false;
    /// By a descriptor.
    bool holds = false;
    Time from{};
    std::optional<Time> until;
};

enum class ListingKind {
    /// Anonymous memory outside any allocator, in bytes.
    Mapping = 0,
    /// Counts of open descriptors that lead to similar things.
    Descriptors = 1,
    /// Counts of threads with similar names.
    Threads = 2,
    /// The library that replaces malloc.
    Allocator = 3,
    /// A runtime with a garbage-collected heap of its own: "JVM", "V8", "Go" or ".NET".
    Runtime = 4,
};

struct ListingEntry {
    std::string name;
    std::int64_t amount = 0;
    /// Of a mapping.
    std::uint64_t start = 0;
    std::uint64_t end = 0;
};

/// The largest items behind one of a process's totals. It stands until the next listing of its kind.
struct Listing {
    ImageId image;
    ListingKind kind = ListingKind::Mapping;
    Time time{};
    std::vector<ListingEntry> entries;
};

/// An image's last large request for memory, or the last that it was refused.
struct Request {
    ImageId image;
    bool refused = false;
    Time time{};
    Bytes size;
    StackId stack;
};

}  // namespace memtide
