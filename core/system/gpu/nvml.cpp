#include "system/gpu/nvml.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>
#include <array>

#include "model/error.hpp"
#include "system/proc/kernel_text.hpp"
#include "system/proc/proc.hpp"

namespace memtide::system {
namespace {

constexpr int function_not_found = 13;
constexpr unsigned most_processes = 1U << 16U;

std::string explain(int status) {
    switch (status) {
        case nvml::NoPermission:
        case nvml::BlockedBySystem:
            return "this user or container may not use the GPUs";
        case nvml::VersionMismatch:
            return "the NVIDIA driver and its library differ in version, which a reboot usually cures";
        default:
            return fmt::format("NVML failed to start with code {}", status);
    }
}

}  // namespace

template <class... Arguments>
int Nvml::call(const std::string& name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name.c_str()));
    return function != nullptr ? function(arguments...) : function_not_found;
}

Nvml::Nvml(const char* library) : library_(dlopen(library, RTLD_NOW | RTLD_LOCAL)) {
    if (library_ == nullptr) {
        if (has_device_files()) {
            throw Error("the NVIDIA driver's library libnvidia-ml was not found");
        }
        throw NoNvidiaGpu("no NVIDIA driver was found");
    }
    const int status = call("nvmlInit_v2");
    if (status == nvml::DriverNotLoaded) {
        throw NoNvidiaGpu("the NVIDIA driver is not loaded");
    }
    if (status != nvml::Success) {
        throw Error(explain(status));
    }
    unsigned count = 0;
    call("nvmlDeviceGetCount_v2", &count);
    for (unsigned index = 0; index < count; ++index) {
        // The count includes devices that this process may not open.
        nvml::Device handle = nullptr;
        if (call("nvmlDeviceGetHandleByIndex_v2", index, &handle) == nvml::Success && !add_mig_instances(handle)) {
            add_device(handle);
        }
    }
    if (devices_.empty()) {
        call("nvmlShutdown");
        throw Error("the NVIDIA driver shows no GPU that this process may open");
    }
}

Nvml::~Nvml() {
    call("nvmlShutdown");
}

void Nvml::add_device(nvml::Device handle) {
    const auto text = [&](const char* function) {
        std::array<char, nvml::text_capacity + 1> buffer{};
        return std::string(call(function, handle, buffer.data(), nvml::text_capacity) == nvml::Success ? buffer.data()
                                                                                                       : "");
    };
    const auto memory = memory_of(handle);
    devices_.push_back(
        {handle,
         {.id = {static_cast<int>(devices_.size()) + 1},
          .uuid = text("nvmlDeviceGetUUID"),
          .name = text("nvmlDeviceGetName"),
          .total = memory ? std::optional(Bytes{static_cast<std::int64_t>(memory->total)}) : std::nullopt}});
}

/// Under MIG the parent device answers only to root.
bool Nvml::add_mig_instances(nvml::Device parent) {
    unsigned enabled = 0;
    unsigned pending = 0;
    unsigned slots = 0;
    if (call("nvmlDeviceGetMigMode", parent, &enabled, &pending) != nvml::Success || enabled == 0 ||
        call("nvmlDeviceGetMaxMigDeviceCount", parent, &slots) != nvml::Success) {
        return false;
    }
    const std::size_t before = devices_.size();
    for (unsigned slot = 0; slot < slots; ++slot) {
        if (nvml::Device handle = nullptr;
            call("nvmlDeviceGetMigDeviceHandleByIndex", parent, slot, &handle) == nvml::Success) {
            add_device(handle);
        }
    }
    return devices_.size() > before;
}

/// The older call counts what is reserved as used.
std::optional<nvml::MemoryV2> Nvml::memory_of(nvml::Device handle) const {
    if (nvml::MemoryV2 memory; call("nvmlDeviceGetMemoryInfo_v2", handle, &memory) == nvml::Success) {
        return memory;
    }
    nvml::Memory memory{};
    return call("nvmlDeviceGetMemoryInfo", handle, &memory) == nvml::Success
               ? std::optional(nvml::MemoryV2{.total = memory.total, .free = memory.free, .used = memory.used})
               : std::nullopt;
}

template <class Entry>
bool Nvml::list_processes(const std::string& function, nvml::Device handle, std::map<Pid, GpuUse>& processes) const {
    for (unsigned room = 64; room <= most_processes; room *= 4) {
        // Twice the room, since some drivers write longer entries than they should.
        std::vector<Entry> entries(2 * room);
        unsigned count = room;
        const int status = call(function, handle, &count, entries.data());
        if (status == nvml::InsufficientSize) {
            continue;
        }
        entries.resize(status == nvml::Success ? std::min(count, room) : 0);
        for (const Entry& entry : entries) {
            // A process can be in more than one list, with the same memory.
            auto& bytes = processes[Pid{static_cast<int>(entry.pid)}].bytes;
            if (entry.used != nvml::value_not_available) {
                bytes = std::max(bytes.value_or(0), static_cast<std::int64_t>(entry.used));
            }
        }
        return status == nvml::Success;
    }
    return false;
}

void Nvml::add_utilisation(Device& device, std::map<Pid, GpuUse>& processes) const {
    std::vector<nvml::ProcessUtilisation> samples(std::max<std::size_t>(1024, 4 * processes.size()));
    auto count = static_cast<unsigned>(samples.size());
    const int status =
        call("nvmlDeviceGetProcessUtilization", device.handle, samples.data(), &count, device.last_utilisation_time);
    if (status != nvml::Success) {
        return;
    }
    // Idle processes are left out.
    for (auto& [pid, use] : processes) {
        use.utilisation = 0;
    }
    samples.resize(std::min<std::size_t>(count, samples.size()));
    for (const nvml::ProcessUtilisation& sample : samples) {
        device.last_utilisation_time = std::max(device.last_utilisation_time, sample.time);
        if (const auto found = processes.find(Pid{static_cast<int>(sample.pid)}); found != processes.end()) {
            found->second.utilisation = std::max<std::int64_t>(*found->second.utilisation, sample.compute);
        }
    }
}

std::optional<bool> Nvml::is_open_in(Pid pid) {
    const Proc proc;
    const auto numbers = numbered_entries(proc.path(pid, "fd"));
    const auto is_device = [&](int number) {
        const std::string target = proc.link(pid, fmt::format("fd/{}", number).c_str());
        return target.starts_with("/dev/nvidia") || target == "/dev/dxg";
    };
    return numbers ? std::optional(std::ranges::any_of(*numbers, is_device)) : std::nullopt;
}

bool Nvml::has_device_files() {
    return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
}

std::vector<GpuReading> Nvml::read() {
    std::vector<GpuReading> readings;
    for (Device& device : devices_) {
        GpuReading& reading = readings.emplace_back(GpuReading{.gpu = device.gpu});
        if (const auto memory = memory_of(device.handle)) {
            reading.device.bytes = static_cast<std::int64_t>(memory->used);
            reading.reserved = static_cast<std::int64_t>(memory->reserved);
        }
        if (nvml::Utilisation rates{}; call("nvmlDeviceGetUtilizationRates", device.handle, &rates) == nvml::Success) {
            reading.device.utilisation = rates.gpu;
        }
        std::map<Pid, GpuUse> processes;
        bool listed = false;
        for (const char* kind : {"Compute", "Graphics", "MPSCompute"}) {
            // Not _v3, whose entries have had three different lengths.
            const std::string function = fmt::format("nvmlDeviceGet{}RunningProcesses", kind);
            listed |= list_processes<nvml::ProcessV2>(function + "_v2", device.handle, processes) ||
                      list_processes<nvml::ProcessV1>(function, device.handle, processes);
        }
        if (listed) {
            add_utilisation(device, processes);
            reading.processes = std::move(processes);
        }
    }
    return readings;
}

}  // namespace memtide::system
