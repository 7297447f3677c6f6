#pragma once

#include "record/clock.hpp"
#include "record/messages.hpp"
#include "system/proc/machine.hpp"

namespace memtide::record {

class MachineSampler {
public:
    MachineSampler(MessageSink& sink, system::Machine machine) : sink_(sink), machine_(std::move(machine)) {}

    void sample_if_due(Time now);

    /// Takes a last sample, and tells from the cgroup's counter whether `exit` was an OOM kill.
    std::optional<bool> was_oom_kill(const Exit& exit, Time now);

private:
    void sample(Time now);

    MessageSink& sink_;
    system::Machine machine_;
    Cadence cadence_{std::chrono::milliseconds(100), std::chrono::seconds(1)};
    std::optional<std::int64_t> oom_kills_;
    std::optional<Time> last_oom_kill_;
};

}  // namespace memtide::record
