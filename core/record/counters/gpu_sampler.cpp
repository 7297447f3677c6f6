#include "record/counters/gpu_sampler.hpp"

#include <fmt/core.h>

#include "model/error.hpp"

namespace memtide::record {

void GpuSampler::sample_if_due(Time now) {
    collect(Time{});
    if (unavailable_ || reading_.busy() || !cadence_.is_due(now)) {
        return;
    }
    reading_.start([nvml = nvml_, clock = clock_] {
        Result result{.nvml = nvml ? nvml : std::make_shared<system::Nvml>()};
        const Time start = clock.now();
        result.readings = result.nvml->read();
        result.time = clock.now();
        result.cost = result.time - start;
        return result;
    });
}

void GpuSampler::finish() {
    if (!nvml_) {
        sample_if_due(clock_.now());
    }
    collect(std::chrono::milliseconds(100));
    if (!nvml_ && !unavailable_) {
        sink_.post(Notice{"gpu", "GPU memory was not recorded: the job ended before the NVIDIA driver answered."});
    }
    if (saw_others_ && !saw_job_) {
        sink_.post(Notice{"gpu processes",
                          "NVML named none of this job's processes, so GPU memory is shown for whole devices. In a "
                          "container it may give the host's pids: run the container with --pid=host."});
    }
}

void GpuSampler::collect(Time patience) {
    std::optional<Result> result;
    try {
        result = reading_.take(patience);
    } catch (const Error& error) {
        unavailable_ = true;
        sink_.post(Notice{"gpu", fmt::format("GPU memory was not recorded: {}.", error.what())});
    }
    if (!result) {
        return;
    }
    for (const system::GpuReading& reading : result->readings) {
        if (!nvml_) {
            sink_.post(reading.gpu);
        }
        Sample sample{.family = Family::Gpu, .subject = {.gpu = reading.gpu.id}, .time = result->time};
        sample.set(Metric::GpuUsed, reading.device.bytes);
        sample.set(Metric::GpuUtilisation, reading.device.utilisation);
        sink_.post(sample);
        if (reading.processes) {
            post_processes(reading, result->time);
        }
    }
    nvml_ = result->nvml;
    cadence_.done(result->time, result->cost * 20);
}

Bytes GpuSampler::used_by(Pid pid) const {
    Bytes sum;
    for (const auto& [gpu, users] : users_) {
        const auto user = users.find(pid);
        sum += user != users.end() ? user->second.used : Bytes{};
    }
    return sum;
}

void GpuSampler::post_processes(const system::GpuReading& reading, Time time) {
    const auto post = [&](ImageId image, const system::GpuUse& use) {
        Sample sample{.family = Family::GpuProcess, .subject = {image, reading.gpu.id}, .time = time};
        sample.set(Metric::GpuProcessUsed, use.bytes);
        sample.set(Metric::GpuProcessUtilisation, use.utilisation);
        sink_.post(sample);
    };
    auto& users = users_[reading.gpu.id];
    for (const auto& [pid, user] : std::exchange(users, {})) {
        const Member* member = tree_.find(pid);
        if (member != nullptr && member->image.id == user.image && !reading.processes->contains(pid)) {
            post(user.image, {.bytes = 0, .utilisation = 0});
        }
    }
    for (const auto& [pid, use] : *reading.processes) {
        if (const Member* member = tree_.find(pid)) {
            post(member->image.id, use);
            users[pid] = {member->image.id, Bytes{use.bytes.value_or(0)}};
            saw_job_ = true;
        } else {
            saw_others_ = true;
        }
    }
}

}  // namespace memtide::record
