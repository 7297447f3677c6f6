#pragma once

#include "record/background.hpp"
#include "record/gpu/gpu_directory.hpp"
#include "record/process_tree.hpp"
#include "system/gpu/drm.hpp"
#include "system/gpu/nvml.hpp"

namespace memtide::record {

class GpuSampler final : public GpuDirectory {
public:
    GpuSampler(const Clock& clock, MessageSink& sink, ProcessTree& tree) : clock_(clock), sink_(sink), tree_(tree) {}

    void sample_if_due(Time now);
    /// On all GPUs, at the last reading.
    Bytes used_by(Pid pid) const;
    /// Waits a moment for a reading that is under way, and says what could not be recorded.
    void finish(bool has_probes);

    GpuId identify(Pid pid, const JobsGpu& gpu) override;
    std::optional<DriverReading> last_reading(Pid pid, GpuId gpu) const override;

private:
    /// Handed to the thread that reads, and back.
    struct Drivers {
        std::shared_ptr<system::Nvml> nvml;
        /// Why there is no NVML, once that is known. Empty on a machine without an NVIDIA GPU.
        std::optional<std::string> nvml_failure;
        system::DrmGpus drm;
        /// Whether each process has an NVIDIA device open, where that can be seen.
        std::map<Pid, bool> has_device;
    };
    struct Result {
        Drivers drivers;
        std::vector<system::GpuReading> readings;
        Time time{};
        Time rest{};
    };

    static Result read(Drivers drivers, std::span<const Pid> pids, const Clock& clock);
    void collect(Time patience);
    /// Gives the device its id, the same for the same key, and posts it the first time.
    GpuId enter(const std::string& key, Gpu gpu, GpuId preferred = {});
    std::optional<GpuId> find_in_nvml(std::string_view name, bool in_bus_order) const;
    void say_unrecorded(std::string_view reason);
    bool is_of_job(Pid pid, bool from_nvml);
    std::optional<std::int64_t> unattributed(const system::GpuReading& reading);
    void post_processes(const system::GpuReading& reading, bool from_nvml, Time time);

    const Clock& clock_;
    MessageSink& sink_;
    ProcessTree& tree_;
    Drivers drivers_;
    bool has_drm_ = drivers_.drm.any_present();
    /// By NVML's number, or by PCI address.
    std::map<std::string, GpuId> ids_;
    Background<Result> reading_;
    Cadence cadence_{std::chrono::milliseconds(200), std::chrono::seconds(1)};
    Time last_rest_{};
    bool answered_ = false;
    struct User {
        ImageId image;
        Bytes used;
        Time time{};
        std::optional<Bytes> others;
    };
    /// Who had memory at the last reading, and so needs a zero once it has none.
    std::map<GpuId, std::map<Pid, User>> users_;
    /// With the numbers that NVML gives them.
    std::vector<Gpu> nvml_gpus_;
    bool saw_allocator_ = false;
    bool saw_job_ = false;
    bool saw_device_open_ = false;
    bool is_in_container_ = !system::Proc().shows_host_pids();
    bool has_device_files_ = system::Nvml::has_device_files();
};

}  // namespace memtide::record
