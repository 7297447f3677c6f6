#pragma once

#include <memory>

#include "record/background.hpp"
#include "record/counters/gpu_sampler.hpp"
#include "record/counters/process_sampler.hpp"

namespace memtide::record {

class ProcessCensus;

/// Decides when to look into which process's Python heap. One that does not grow is never read.
class CensusTaker {
public:
    CensusTaker(const Clock& clock, MessageSink& sink, ProcessTree& tree, const ProcessSampler& sampler,
                const GpuSampler& gpus, const ProbeFacts& probes, std::string own_packages);
    ~CensusTaker();

    /// Call after each sample. Never waits.
    void advance();
    /// Of every process, whatever the budget says.
    void take_soon();
    /// Takes what a look in progress finds, unless that is slow.
    void finish();

private:
    struct State;
    struct Round;

    void follow_level(State& state, Bytes level, Time now) const;
    Time time_left(std::size_t reach, Time now) const;
    const State* next_to_walk(std::size_t reach, Time now) const;
    void plan(std::size_t reach, Time now, Round& round);
    void start_round(Time now);
    void apply(Round round);

    const Clock& clock_;
    MessageSink& sink_;
    ProcessTree& tree_;
    const ProcessSampler& sampler_;
    const GpuSampler& gpus_;
    const ProbeFacts& probes_;
    std::string own_packages_;
    std::map<ImageId, std::unique_ptr<State>> states_;
    std::unique_ptr<Background<Round>> round_;
    HolderId last_id_;
    /// Processor time, for each reach.
    std::array<Time, 2> spent_{};
    Time next_round_{};
};

}  // namespace memtide::record
