#pragma once

#include <map>
#include <memory>
#include <vector>

#include "model/error.hpp"
#include "system/gpu/gpu_reading.hpp"
#include "system/gpu/nvml_abi.hpp"

namespace memtide::system {

/// The job cannot use an NVIDIA GPU here either, so nothing goes unrecorded.
class NoNvidiaGpu : public Error {
public:
    using Error::Error;
};

/// NVIDIA's management library, loaded at run time. Any call can block for seconds.
class Nvml {
public:
    /// Throws an Error that says why there are no GPUs to read.
    explicit Nvml(const char* library = "libnvidia-ml.so.1");
    Nvml(const Nvml&) = delete;
    Nvml& operator=(const Nvml&) = delete;
    ~Nvml();

    std::vector<GpuReading> read();

    /// Whether the process has a device of the driver's open. Nothing if its descriptors are closed to this user.
    static std::optional<bool> is_open_in(Pid pid);
    /// Whether the devices are where is_open_in() looks for them.
    static bool has_device_files();

private:
    struct Device {
        nvml::Device handle;
        Gpu gpu;
        std::uint64_t last_utilisation_time = 0;
    };

    template <class... Arguments>
    int call(const std::string& name, Arguments... arguments) const;
    void add_device(nvml::Device handle);
    bool add_mig_instances(nvml::Device parent);
    std::optional<nvml::MemoryV2> memory_of(nvml::Device handle) const;
    template <class Entry>
    bool list_processes(const std::string& function, nvml::Device handle, std::map<Pid, GpuUse>& processes) const;
    void add_utilisation(Device& device, std::map<Pid, GpuUse>& processes) const;

    /// Never unloaded: the driver may leave threads running in it.
    void* library_;
    std::vector<Device> devices_;
};

}  // namespace memtide::system
