#pragma once

#include "record/background.hpp"
#include "record/process_tree.hpp"
#include "system/nvml.hpp"

namespace memtide::record {

class GpuSampler {
public:
    GpuSampler(const Clock& clock, MessageSink& sink, ProcessTree& tree) : clock_(clock), sink_(sink), tree_(tree) {}

    void sample_if_due(Time now);
    /// On all GPUs, at the last reading.
    Bytes used_by(Pid pid) const;
    /// Waits a moment for a reading that is under way, and says what could not be recorded.
    void finish();

private:
    struct Result {
        std::shared_ptr<system::Nvml> nvml;
        std::vector<system::GpuReading> readings;
        Time time{};
        Time cost{};
    };

    void collect(Time patience);
    void post_processes(const system::GpuReading& reading, Time time);

    const Clock& clock_;
    MessageSink& sink_;
    ProcessTree& tree_;
    std::shared_ptr<system::Nvml> nvml_;
    Background<Result> reading_;
    Cadence cadence_{std::chrono::milliseconds(200), std::chrono::seconds(1)};
    bool unavailable_ = false;
    struct User {
        ImageId image;
        Bytes used;
    };
    /// Who had memory at the last reading, and so needs a zero once it has none.
    std::map<GpuId, std::map<Pid, User>> users_;
    bool saw_job_ = false;
    bool saw_others_ = false;
};

}  // namespace memtide::record
