#include "record/counters/machine_sampler.hpp"

#include <csignal>

namespace memtide::record {

void MachineSampler::sample_if_due(Time now) {
    if (cadence_.is_due(now)) {
        sample(now);
    }
}

void MachineSampler::sample(Time now) {
    Sample sample = machine_.read();
    sample.time = now;
    if (const auto kills = sample.get(Metric::CgroupOomKills)) {
        last_oom_kill_ = *kills > oom_kills_.value_or(*kills) ? now : last_oom_kill_;
        oom_kills_ = kills;
    }
    sink_.post(sample);
    cadence_.done(now);
}

std::optional<bool> MachineSampler::was_oom_kill(const Exit& exit, Time now) {
    sample(now);
    if (!exit.signal && !exit.code) {
        return std::nullopt;
    }
    // A shell passes a kill on as an exit code.
    if (exit.signal != SIGKILL && exit.code != 128 + SIGKILL) {
        return false;
    }
    // Giving back hundreds of gigabytes takes a killed process this long.
    constexpr Time dying = std::chrono::seconds(30);
    return oom_kills_ ? std::optional(last_oom_kill_ && now - *last_oom_kill_ < dying) : std::nullopt;
}

}  // namespace memtide::record
