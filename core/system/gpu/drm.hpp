#pragma once

#include <set>
#include <span>
#include <vector>

#include "system/gpu/gpu_reading.hpp"

namespace memtide::system {

/// AMD's and Intel's GPUs, through DRM's fdinfo, KFD and sysfs, or a copy of those under `root`.
class DrmGpus {
public:
    explicit DrmGpus(std::string root = "") : root_(std::move(root)) {}

    bool any_present() const;

    /// The devices that these processes use or have used, with the PCI address as the uuid and no id. Memory that
    /// several of them share counts for the first.
    std::vector<GpuReading> read(std::span<const Pid> pids);

private:
    struct Device {
        std::string driver;
        /// It has no memory of its own.
        bool integrated = false;
        std::map<Pid, GpuUse> processes;
    };
    /// A device's address and a client's id.
    using Clients = std::set<std::pair<std::string, std::int64_t>>;

    void add_client(Pid pid, std::string_view fdinfo, Clients& counted);
    void add_kfd(Pid pid);
    GpuReading describe(const std::string& address, const Device& device) const;

    std::string root_;
    std::map<std::string, Device> devices_;
};

}  // namespace memtide::system
