#include "model/metric.hpp"

#include <algorithm>
#include <stdexcept>

namespace memtide {
namespace {

constexpr bool gauge = true;
constexpr bool last_only = false;

constexpr auto table = std::to_array<MetricInfo>({
    {Metric::TreeFootprint, Family::Tree, "footprint", gauge},
    {Metric::TreePss, Family::Tree, "pss", gauge},
    {Metric::TreeRss, Family::Tree, "rss_sum", gauge},
    {Metric::TreeShared, Family::Tree, "shared", gauge},
    {Metric::TreeSwap, Family::Tree, "swap", gauge},
    {Metric::TreeTracked, Family::Tree, "tracked", gauge},
    {Metric::TreeProcesses, Family::Tree, "processes", gauge},

    {Metric::Rss, Family::Process, "rss", gauge},
    {Metric::RssAnon, Family::Process, "rss_anon", gauge},
    {Metric::RssFile, Family::Process, "rss_file", gauge},
    {Metric::RssShared, Family::Process, "rss_shared", gauge},
    {Metric::RssProbe, Family::Process, "rss_probe", gauge},
    {Metric::Swap, Family::Process, "swap", gauge},
    {Metric::Tracked, Family::Process, "tracked", gauge},
    {Metric::Threads, Family::Process, "threads", gauge},
    {Metric::Descriptors, Family::Process, "descriptors", gauge},
    {Metric::PeakRss, Family::Process, "peak_rss", last_only},
    {Metric::MinorFaults, Family::Process, "minor_faults", last_only},
    {Metric::MajorFaults, Family::Process, "major_faults", last_only},
    {Metric::CpuUser, Family::Process, "cpu_user_us", last_only},
    {Metric::CpuSystem, Family::Process, "cpu_system_us", last_only},
    {Metric::AddressSpaceLimit, Family::Process, "address_space_limit", last_only},
    {Metric::AddressSpaceRoom, Family::Process, "address_space_room", last_only},
    {Metric::DataLimit, Family::Process, "data_limit", last_only},
    {Metric::DataRoom, Family::Process, "data_room", last_only},

    {Metric::Pss, Family::Pss, "pss", gauge},
    {Metric::PssAnon, Family::Pss, "pss_anon", gauge},
    {Metric::PssFile, Family::Pss, "pss_file", gauge},
    {Metric::PssShared, Family::Pss, "pss_shared", gauge},
    {Metric::Private, Family::Pss, "private", gauge},
    {Metric::SwapPss, Family::Pss, "swap_pss", gauge},

    {Metric::Available, Family::Machine, "available", gauge},
    {Metric::SwapUsed, Family::Machine, "swap_used", gauge},
    {Metric::ShmUsed, Family::Machine, "shm_used", gauge},
    {Metric::CgroupUsage, Family::Machine, "cgroup_usage", gauge},
    {Metric::CgroupAnon, Family::Machine, "cgroup_anon", gauge},
    {Metric::CgroupFile, Family::Machine, "cgroup_file", gauge},
    {Metric::CgroupShared, Family::Machine, "cgroup_shared", gauge},
    {Metric::CgroupInactiveFile, Family::Machine, "cgroup_inactive_file", gauge},
    {Metric::CgroupSwap, Family::Machine, "cgroup_swap", gauge},
    {Metric::MemoryTotal, Family::Machine, "memory_total", last_only},
    {Metric::SwapTotal, Family::Machine, "swap_total", last_only},
    {Metric::ShmSize, Family::Machine, "shm_size", last_only},
    {Metric::PressureSome, Family::Machine, "pressure_some_us", last_only},
    {Metric::PressureFull, Family::Machine, "pressure_full_us", last_only},
    {Metric::CgroupLimit, Family::Machine, "cgroup_limit", last_only},
    {Metric::CgroupOomKills, Family::Machine, "cgroup_oom_kills", last_only},
    {Metric::CgroupPressureSome, Family::Machine, "cgroup_pressure_some_us", last_only},
    {Metric::CgroupPressureFull, Family::Machine, "cgroup_pressure_full_us", last_only},
    {Metric::CgroupRoom, Family::Machine, "cgroup_room", last_only},

    {Metric::GpuUsed, Family::Gpu, "used", gauge},
    {Metric::GpuUtilisation, Family::Gpu, "utilisation", gauge},
    {Metric::GpuUnattributed, Family::Gpu, "unattributed", gauge},
    {Metric::GpuReserved, Family::Gpu, "reserved", last_only},

    {Metric::GpuProcessUsed, Family::GpuProcess, "used", gauge},
    {Metric::GpuProcessUtilisation, Family::GpuProcess, "utilisation", gauge},
    {Metric::GpuProcessAllocated, Family::GpuProcess, "allocated", gauge},
    {Metric::GpuProcessFootprint, Family::GpuProcess, "footprint", gauge},
    {Metric::GpuProcessCached, Family::GpuProcess, "cached", last_only},
    {Metric::GpuProcessStranded, Family::GpuProcess, "stranded", last_only},
    {Metric::GpuProcessOutside, Family::GpuProcess, "outside", last_only},

    // Only values of one moment add up, so the categories keep no extremes.
    {Metric::Footprint, Family::Ledger, "footprint", gauge},
    {Metric::PythonObjects, Family::Ledger, "python_objects", last_only},
    {Metric::NativeHeap, Family::Ledger, "native_heap", last_only},
    {Metric::AllocatorFree, Family::Ledger, "allocator_free", last_only},
    {Metric::Mappings, Family::Ledger, "mappings", last_only},
    {Metric::Copied, Family::Ledger, "copied", last_only},
    {Metric::Shared, Family::Ledger, "shared", last_only},
    {Metric::Files, Family::Ledger, "files", last_only},
    {Metric::Stacks, Family::Ledger, "stacks", last_only},
    {Metric::StaticData, Family::Ledger, "static_data", last_only},
    {Metric::Profiler, Family::Ledger, "profiler", last_only},
    {Metric::BeforeAttach, Family::Ledger, "before_attach", last_only},
    {Metric::Unexplained, Family::Ledger, "unexplained", last_only},
    {Metric::FreeInPython, Family::Ledger, "free_in_python", last_only},
    {Metric::FreeInThreadArenas, Family::Ledger, "free_in_thread_arenas", last_only},
    {Metric::MappingsUnseen, Family::Ledger, "mappings_unseen", last_only},
    {Metric::Segments, Family::Ledger, "segments", last_only},
    {Metric::DescriptorLimit, Family::Ledger, "descriptor_limit", last_only},
    {Metric::Transferred, Family::Ledger, "transferred", last_only},
    {Metric::FreeInInnerHeaps, Family::Ledger, "free_in_inner_heaps", last_only},
});

constexpr bool table_follows_enum() {
    for (std::size_t index = 0; index < table.size(); ++index) {
        const auto siblings = std::ranges::count(table, table[index].family, &MetricInfo::family);
        if (static_cast<std::size_t>(table[index].metric) != index || siblings > std::ptrdiff_t{Sample::max_metrics}) {
            return false;
        }
    }
    return std::ranges::is_sorted(table, {}, &MetricInfo::family);
}
static_assert(table_follows_enum());

std::size_t slot_of(Metric metric, Family family) {
    const MetricInfo& info = info_of(metric);
    if (info.family != family) {
        throw std::logic_error("metric used with a sample of another family");
    }
    return static_cast<std::size_t>(&info - metrics_of(family).data());
}

}  // namespace

const MetricInfo& info_of(Metric metric) {
    return table.at(static_cast<std::size_t>(metric));
}

std::span<const MetricInfo> metrics_of(Family family) {
    const auto found = std::ranges::equal_range(table, family, {}, &MetricInfo::family);
    return {found.begin(), found.end()};
}

std::string_view name_of(Family family) {
    constexpr std::array<std::string_view, all_families.size()> names{"tree", "process",     "pss",   "machine",
                                                                      "gpu",  "gpu_process", "ledger"};
    return names.at(static_cast<std::size_t>(family));
}

void Sample::set(Metric metric, std::optional<std::int64_t> value) {
    values.at(slot_of(metric, family)) = value;
}

std::optional<std::int64_t> Sample::get(Metric metric) const {
    return values.at(slot_of(metric, family));
}

}  // namespace memtide
