#pragma once

#include <optional>
#include <string>

#include "model/units.hpp"
#include "wire/records.hpp"

namespace memtide::record {

/// A GPU as one process knows it.
struct JobsGpu {
    wire::GpuPlatform platform = wire::GpuPlatform::Cuda;
    int index = 0;
    /// As CUDA_VISIBLE_DEVICES lists them. Empty if it sees all.
    std::string visible;
    bool in_bus_order = false;

    /// PyTorch says "cuda" for AMD's too.
    std::string name() const { return (platform == wire::GpuPlatform::Xpu ? "xpu:" : "cuda:") + std::to_string(index); }
};

struct DriverReading {
    Time time{};
    Bytes own;
    /// Of all other processes.
    std::optional<Bytes> others;
};

/// What the drivers know of the GPUs that the job's allocators speak of.
class GpuDirectory {
public:
    virtual ~GpuDirectory() = default;
    /// One that cannot be matched with a device of a driver gets an id of its own.
    virtual GpuId identify(Pid pid, const JobsGpu& gpu) = 0;
    /// Nothing unless the driver has listed the process there.
    virtual std::optional<DriverReading> last_reading(Pid pid, GpuId gpu) const = 0;
};

}  // namespace memtide::record
