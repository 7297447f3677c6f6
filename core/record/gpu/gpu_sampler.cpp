#include "record/gpu/gpu_sampler.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/split.hpp>
#include <charconv>

#include <algorithm>
#include <ranges>

#include "model/error.hpp"
#include "model/text.hpp"
#include "system/proc/kernel_text.hpp"

namespace memtide::record {

GpuSampler::Result GpuSampler::read(Drivers drivers, std::span<const Pid> pids, const Clock& clock) {
    if (!drivers.nvml && !drivers.nvml_failure) {
        try {
            drivers.nvml = std::make_shared<system::Nvml>();
        } catch (const system::NoNvidiaGpu&) {
            drivers.nvml_failure = "";
        } catch (const Error& error) {
            drivers.nvml_failure = error.what();
        }
    }
    const Time start = clock.now();
    auto readings = drivers.nvml ? drivers.nvml->read() : std::vector<system::GpuReading>{};
    const Time between = clock.now();
    std::map<Pid, bool> had_device = std::exchange(drivers.has_device, {});
    for (const Pid pid : drivers.nvml ? pids : std::span<const Pid>{}) {
        if (const auto open = had_device[pid] ? true : system::Nvml::is_open_in(pid)) {
            drivers.has_device[pid] = *open;
        }
    }
    if (drivers.drm.any_present()) {
        std::ranges::move(drivers.drm.read(pids), std::back_inserter(readings));
    }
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
    std::ranges::copy(tree_.members() | std::views::keys, std::back_inserter(pids));
    std::ranges::stable_sort(pids, {}, [this](Pid pid) { return tree_.find(pid)->image.start_ticks; });
    reading_.start([drivers = drivers_, pids, clock = clock_] { return read(drivers, pids, clock); });
}

void GpuSampler::finish(bool has_probes) {
    if (!answered_) {
        sample_if_due(clock_.now());
    }
    collect(std::chrono::milliseconds(100));
    if (!answered_) {
        say_unrecorded("the job ended before the NVIDIA driver answered");
    }
    if (has_probes && saw_job_ && !saw_allocator_) {
        sink_.post(Notice{"gpu lines",
                          "GPU memory has the driver's totals but no lines. memtide sees into PyTorch's allocator "
                          "only, and the job made no PyTorch tensor on a GPU."});
    }
    if (saw_device_open_ && !saw_job_) {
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
    if (!std::exchange(answered_, true) && !drivers_.nvml_failure.value_or("").empty()) {
        say_unrecorded(*drivers_.nvml_failure);
    }
    saw_device_open_ = saw_device_open_ || std::ranges::count(drivers_.has_device | std::views::values, true) > 0;
    for (system::GpuReading& reading : result->readings) {
        const bool from_nvml = static_cast<bool>(reading.gpu.id);
        // NVML numbers its own devices, and has named them all before any other is.
        const std::string key = from_nvml ? std::to_string(reading.gpu.id.value) : reading.gpu.uuid;
        if (from_nvml && !ids_.contains(key)) {
            nvml_gpus_.push_back(reading.gpu);
        }
        reading.gpu.id = enter(key, reading.gpu);
        if (reading.processes) {
            post_processes(reading, from_nvml, result->time);
        }
        Sample sample{.family = Family::Gpu, .subject = {.gpu = reading.gpu.id}, .time = result->time};
        sample.set(Metric::GpuUsed, reading.device.bytes);
        sample.set(Metric::GpuUtilisation, reading.device.utilisation);
        sample.set(Metric::GpuUnattributed, from_nvml ? unattributed(reading) : std::nullopt);
        sample.set(Metric::GpuReserved, reading.reserved);
        sink_.post(sample);
    }
    // One slow reading may have waited for a core or for a busy driver, and says nothing of the next.
    cadence_.done(result->time, std::min(result->rest, std::exchange(last_rest_, result->rest)));
}

GpuId GpuSampler::enter(const std::string& key, Gpu gpu, GpuId preferred) {
    if (const auto known = ids_.find(key); known != ids_.end()) {
        return known->second;
    }
    gpu.id = preferred ? preferred : GpuId{1};
    while (std::ranges::count(ids_ | std::views::values, gpu.id) > 0) {
        ++gpu.id.value;
    }
    sink_.post(gpu);
    return ids_[key] = gpu.id;
}

/// By default CUDA counts from the fastest device and NVML by the bus, which is the same only if they are all alike.
std::optional<GpuId> GpuSampler::find_in_nvml(std::string_view name, bool in_bus_order) const {
    const bool count_alike = in_bus_order || std::ranges::all_of(nvml_gpus_, [&](const Gpu& gpu) {
                                 return gpu.name == nvml_gpus_.front().name;
                             });
    const auto found = std::ranges::find_if(nvml_gpus_, [&](const Gpu& gpu) {
        return (name.size() > 4 && gpu.uuid.starts_with(name)) ||
               (count_alike && std::to_string(gpu.id.value - 1) == name);
    });
    return found != nvml_gpus_.end() ? std::optional(ids_.at(std::to_string(found->id.value))) : std::nullopt;
}

GpuId GpuSampler::identify(Pid pid, const JobsGpu& gpu) {
    saw_allocator_ = true;
    collect(answered_ ? Time{} : std::chrono::seconds(1));
    std::vector<std::string> visible;
    boost::split(visible, gpu.visible, [](char letter) { return letter == ','; });
    const bool is_listed = !gpu.visible.empty() && gpu.index < std::ssize(visible);
    const std::string name =
        is_listed ? std::string(trim(visible[static_cast<std::size_t>(gpu.index)])) : std::to_string(gpu.index);
    if (const auto found =
            gpu.platform == wire::GpuPlatform::Cuda ? find_in_nvml(name, gpu.in_bus_order) : std::nullopt) {
        return *found;
    }
    // Any other device of the process may come later, so only one that it can have no other beside is taken by its use.
    const auto is_used = [&](const auto& each) { return each.second.contains(pid); };
    if (std::ranges::count_if(users_, is_used) == 1 && (users_.size() == 1 || (is_listed && visible.size() == 1)) &&
        gpu.index == 0) {
        return std::ranges::find_if(users_, is_used)->first;
    }
    std::uint8_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    return enter("of the job " + name, {.name = JobsGpu{gpu.platform, number}.name()}, GpuId{number + 1});
}

std::optional<DriverReading> GpuSampler::last_reading(Pid pid, GpuId gpu) const {
    const auto users = users_.find(gpu);
    const User* user = users != users_.end() && users->second.contains(pid) ? &users->second.at(pid) : nullptr;
    return user != nullptr && user->used > Bytes{} ? std::optional(DriverReading{user->time, user->used, user->others})
                                                   : std::nullopt;
}

Bytes GpuSampler::used_by(Pid pid) const {
    Bytes sum;
    for (const auto& [gpu, users] : users_) {
        const auto user = users.find(pid);
        sum += user != users.end() ? user->second.used : Bytes{};
    }
    return sum;
}

/// In a container NVML may give the host's pids, and a process of the job may happen to have one of those.
bool GpuSampler::is_of_job(Pid pid, bool from_nvml) {
    const auto open = drivers_.has_device.find(pid);
    const bool lacks_device = from_nvml && has_device_files_ && open != drivers_.has_device.end() && !open->second;
    return tree_.find(pid) != nullptr && !lacks_device;
}

/// What no process is listed with, if the job uses the device and its own bytes are not listed, as under WSL2.
std::optional<std::int64_t> GpuSampler::unattributed(const system::GpuReading& reading) {
    bool may_be_jobs = saw_device_open_ && !saw_job_;
    std::int64_t listed = 0;
    for (const auto& [pid, use] : reading.processes.value_or(std::map<Pid, system::GpuUse>{})) {
        // In a container, any of them may be the job's under its pid on the host.
        listed += saw_job_ || !is_in_container_ ? use.bytes.value_or(0) : 0;
        may_be_jobs = may_be_jobs || (!use.bytes && is_of_job(pid, true));
    }
    return may_be_jobs ? system::difference(reading.device.bytes, listed) : std::nullopt;
}

void GpuSampler::post_processes(const system::GpuReading& reading, bool from_nvml, Time time) {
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
        if (const Member* member = is_of_job(pid, from_nvml) ? tree_.find(pid) : nullptr) {
            post(member->image.id, use);
            const auto others = system::difference(reading.device.bytes, use.bytes);
            users[pid] = {member->image.id, Bytes{use.bytes.value_or(0)}, time,
                          others ? std::optional(Bytes{*others}) : std::nullopt};
            saw_job_ = true;
        }
    }
}

}  // namespace memtide::record
