#pragma once

#include <memory>

#include "record/background.hpp"
#include "record/census/census_schedule.hpp"
#include "record/counters/process_sampler.hpp"
#include "record/gpu/gpu_sampler.hpp"

namespace memtide::record {

class ProcessCensus;
class SourceFiles;

/// Carries out a CensusSchedule in the background, and posts what is found.
class CensusTaker {
public:
    CensusTaker(const Clock& clock, MessageSink& sink, ProcessTree& tree, const ProcessSampler& sampler,
                const GpuSampler& gpus, ProbeFacts& probes, std::string own_packages);
    ~CensusTaker();

    /// Call after each sample. Never waits.
    void advance();
    /// For asking for a census, whatever the budget says.
    CensusSchedule& schedule() { return schedule_; }
    /// Everything that was asked for has been posted.
    bool is_idle() const;
    /// Takes what a pass in progress finds, unless that is slow.
    void finish();

private:
    struct Task;
    struct Round;

    Task prepare(const CensusOrder& order, const Member& member, Time now);
    void start_round(Time now);
    void apply(Round round);
    bool have_outlived_the_scan(const Task& task) const;
    GpuUse gpu_use_of(const Member& member) const;
    const Member* member_of(ImageId image) const;

    const Clock& clock_;
    MessageSink& sink_;
    ProcessTree& tree_;
    const ProcessSampler& sampler_;
    const GpuSampler& gpus_;
    ProbeFacts& probes_;
    std::string own_packages_;
    CensusSchedule schedule_;
    /// These two are used by one round at a time, which may outlive this object.
    std::map<ImageId, std::shared_ptr<ProcessCensus>> censuses_;
    std::shared_ptr<SourceFiles> sources_;
    std::unique_ptr<Background<Round>> round_;
    HolderId last_id_;
    Time next_round_{};
};

}  // namespace memtide::record
