#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "model/units.hpp"

namespace memtide {

/// Metrics that are read together and so share their timestamps.
enum class Family { Tree, Process, Pss, Machine, Gpu, GpuProcess, Ledger };
inline constexpr std::array<Family, 7> all_families{Family::Tree, Family::Process,    Family::Pss,   Family::Machine,
                                                    Family::Gpu,  Family::GpuProcess, Family::Ledger};

/// Grouped by family. docs/capture-format.md defines each one.
enum class Metric {
    TreeFootprint,
    TreePss,
    TreeRss,
    TreeShared,
    TreeSwap,
    TreeTracked,
    TreeProcesses,

    Rss,
    RssAnon,
    RssFile,
    RssShared,
    RssProbe,
    Swap,
    Tracked,
    Threads,
    Descriptors,
    PeakRss,
    MinorFaults,
    MajorFaults,
    CpuUser,
    CpuSystem,
    AddressSpaceLimit,
    AddressSpaceRoom,
    DataLimit,
    DataRoom,

    Pss,
    PssAnon,
    PssFile,
    PssShared,
    Private,
    SwapPss,

    Available,
    SwapUsed,
    ShmUsed,
    CgroupUsage,
    CgroupAnon,
    CgroupFile,
    CgroupShared,
    CgroupInactiveFile,
    CgroupSwap,
    MemoryTotal,
    SwapTotal,
    ShmSize,
    PressureSome,
    PressureFull,
    CgroupLimit,
    CgroupOomKills,
    CgroupPressureSome,
    CgroupPressureFull,
    CgroupRoom,

    GpuUsed,
    GpuUtilisation,
    GpuUnattributed,
    GpuReserved,

    GpuProcessUsed,
    GpuProcessUtilisation,
    GpuProcessAllocated,
    GpuProcessFootprint,
    GpuProcessCached,
    GpuProcessStranded,
    GpuProcessOutside,

    Footprint,
    // The categories, in their own order.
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
    FreeInPython,
    FreeInThreadArenas,
    MappingsUnseen,
    Segments,
    DescriptorLimit,
    Transferred,
    FreeInInnerHeaps,
};

struct MetricInfo {
    Metric metric;
    Family family;
    std::string_view name;
    /// Gauges keep their minimum and maximum when thinned; counters and limits keep only their last value.
    bool gauge;
};

const MetricInfo& info_of(Metric metric);
std::span<const MetricInfo> metrics_of(Family family);
std::string_view name_of(Family family);

/// Whom a sample describes. Both are empty for the tree and the machine.
struct Subject {
    ImageId image;
    GpuId gpu;

    auto operator<=>(const Subject&) const = default;
};

/// One reading of one family. A metric that was not set is unknown.
struct Sample {
    static constexpr std::size_t max_metrics = 20;

    Family family = Family::Tree;
    Subject subject;
    Time time{};
    /// In the order of metrics_of(family).
    std::array<std::optional<std::int64_t>, max_metrics> values{};
    /// A height that the family's first metric is known to have reached since the previous sample.
    std::optional<std::int64_t> spike;

    void set(Metric metric, std::optional<std::int64_t> value);
    std::optional<std::int64_t> get(Metric metric) const;
};

/// The value at `time`, and the extremes since the previous point.
struct Point {
    Time time{};
    std::int64_t value = 0;
    std::int64_t min = 0;
    std::int64_t max = 0;

    bool operator==(const Point&) const = default;
};

using Series = std::vector<Point>;

}  // namespace memtide
