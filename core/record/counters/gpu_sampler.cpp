#include "record/counters/gpu_sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "model/error.hpp"

namespace memtide::record {

GpuSampler::Result GpuSampler::read(Drivers drivers, std::span<const Pid> pids, const Clock& clock) {
    if (!drivers.nvml && drivers.nvml_failure.empty()) {
        try {
            drivers.nvml = std::make_shared<system::Nvml>();
        } catch (const Error& error) {
            drivers.nvml_failure = error.what();
        }
    }
    const Time start = clock.now();
    auto readings = drivers.nvml ? drivers.nvml->read() : std::vector<system::GpuReading>{};
    const Time between = clock.now();
    std::ranges::move(drivers.drm.read(pids), std::back_inserter(readings));
    const Time end = clock.now();
    // NVML mostly waits, while a look at every descriptor is all work.
    return {std::move(drivers), std::move(readings), end, (between - start) * 20 + (end - between) * 200};
}

void GpuSampler::sample_if_due(Time now) {
    collect(Time{});
    if ((answered_ && !drivers_.nvml && !has_drm_) || reading_.busy() || !cadence_.is_due(now)) {
        return;
    }
    // Oldest first, so that what a fork has inherited counts for its parent.
    std::vector<Pid> pids;
    if (has_drm_) {
        std::ranges::copy(tree_.members() | std::views::keys, std::back_inserter(pids));
        std::ranges::stable_sort(pids, {}, [this](Pid pid) { return tree_.find(pid)->image.start_ticks; });
    }
    reading_.start([drivers = drivers_, pids, clock = clock_] { return read(drivers, pids, clock); });
}

void GpuSampler::finish() {
    if (!answered_) {
        sample_if_due(clock_.now());
    }
    collect(std::chrono::milliseconds(100));
    if (!answered_) {
        say_unrecorded("the job ended before the NVIDIA driver answered");
    } else if (has_drm_ && ids_.empty()) {
        say_unrecorded(drivers_.nvml_failure + ", and the job had no memory on an AMD or Intel GPU");
    }
    if (saw_others_ && !saw_job_) {
        sink_.post(Notice{"gpu processes",
                          "NVML named none of this job's processes, so GPU memory is shown for whole devices. In a "
                          "container it may give the host's pids: run the container with --pid=host."});
    }
}

void GpuSampler::say_unrecorded(std::string_view reason) {
    sink_.post(Notice{"gpu", fmt::format("GPU memory was not recorded: {}.", reason)});
}

void GpuSampler::collect(Time patience) {
    std::optional<Result> result = reading_.take(patience);
    if (!result) {
        return;
    }
    drivers_ = std::move(result->drivers);
    if (!std::exchange(answered_, true) && !drivers_.nvml && !has_drm_) {
        say_unrecorded(drivers_.nvml_failure);
    }
    for (system::GpuReading& reading : result->readings) {
        // NVML numbers its own devices, and has named them all before any other is.
        const auto [entry, added] =
            ids_.try_emplace(reading.gpu.id ? std::to_string(reading.gpu.id.value) : reading.gpu.uuid,
                             GpuId{static_cast<std::int32_t>(ids_.size() + 1)});
        reading.gpu.id = entry->second;
        if (added) {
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
    cadence_.done(result->time, result->rest);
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
