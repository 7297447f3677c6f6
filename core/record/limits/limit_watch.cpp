#include "record/limits/limit_watch.hpp"

#include <algorithm>
#include <utility>

namespace memtide::record {
namespace {

using namespace std::chrono_literals;

/// In bytes per second, by the lows of three equal stretches. It is 0 unless each low is above the one before.
double pace_of(const std::deque<std::pair<Time, std::int64_t>>& usage) {
    const Time stretch = (usage.back().first - usage.front().first) / 3 + Time{1};
    std::array<std::optional<std::int64_t>, 3> lows;
    for (const auto& [time, bytes] : usage) {
        auto& low = lows.at(static_cast<std::size_t>((time - usage.front().first) / stretch));
        low = std::min(low.value_or(bytes), bytes);
    }
    const bool rises = stretch > 600ms && lows[0] && lows[0] < lows[1] && lows[1] < lows[2];
    return rises ? static_cast<double>(*lows[2] - *lows[0]) / to_seconds(2 * stretch) : 0;
}

MetricValues values_of(const Sample& sample) {
    return [&sample](Metric metric) { return sample.get(metric); };
}

}  // namespace

void LimitWatch::post(Message message) {
    if (const auto* sample = std::get_if<Sample>(&message)) {
        read(*sample);
    } else if (const auto* gpu = std::get_if<Gpu>(&message)) {
        gpus_[gpu->id].total = gpu->total;
    }
    sink_.post(std::move(message));
}

void LimitWatch::read(const Sample& sample) {
    if (sample.family == Family::Tree) {
        footprint_ = {sample.get(Metric::TreeFootprint).value_or(0)};
        if (rule_.footprint && footprint_ >= *rule_.footprint && !std::exchange(memory_.was_full, true)) {
            raise_({.reason = Alert::Reason::FootprintReached,
                    .limit = {.size = rule_.footprint->count},
                    .time = sample.time,
                    .footprint = footprint_});
        }
    } else if (sample.family == Family::GpuProcess) {
        std::int64_t& cached = gpus_[sample.subject.gpu].cached[sample.subject.image];
        cached = sample.get(Metric::GpuProcessUsed) == 0 ? 0 : sample.get(Metric::GpuProcessCached).value_or(cached);
    } else if (sample.family == Family::Machine && rule_.share_used) {
        read_machine(sample);
    } else if (sample.family == Family::Gpu && rule_.share_used) {
        read_gpu(sample);
    }
}

void LimitWatch::read_machine(const Sample& sample) {
    if (const auto limit = rule_.footprint ? std::nullopt : memory_limit(values_of(sample))) {
        check(memory_, {.limit = *limit, .time = sample.time}, footprint_.count);
    }
    // What others have left in /dev/shm is no danger to a job that does not add to it.
    if (const auto limit = shm_limit(values_of(sample))) {
        shm_room_at_start_ = shm_room_at_start_.value_or(limit->room);
        if (limit->room < *shm_room_at_start_ - limit->size / 100) {
            check(shm_, {.limit = *limit, .time = sample.time}, limit->size - limit->room);
        }
    }
}

void LimitWatch::read_gpu(const Sample& sample) {
    WatchedGpu& gpu = gpus_[sample.subject.gpu];
    auto limit = gpu_limit(gpu.total, values_of(sample));
    if (!limit || (gpu.cached.empty() && sample.get(Metric::GpuUnattributed).value_or(0) == 0)) {
        return;
    }
    // PyTorch gives its cache back before it fails a request.
    for (const auto& [image, cached] : gpu.cached) {
        limit->room = std::min(limit->size, limit->room + cached);
    }
    check(gpu.watched, {.limit = *limit, .gpu = sample.subject.gpu, .time = sample.time}, limit->size - limit->room);
}

void LimitWatch::check(Watched& watched, Alert alert, std::int64_t usage) {
    const Time now = alert.time;
    alert.footprint = footprint_;
    if (watched.was_full) {
        return;
    }
    if (alert.limit.share_used() >= rule_.share_used) {
        watched.was_full = true;
        return raise_(alert);
    }
    watched.usage.emplace_back(now, usage);
    while (now - watched.usage.front().first > std::clamp<Time>(now / 2, 3s, 5min)) {
        watched.usage.pop_front();
    }
    // The margin leaves the decision to the diagnosis, whose rate is of a longer range.
    if (now >= watched.next_rising_alert &&
        pace_of(watched.usage) * to_seconds(2 * warning_horizon) > static_cast<double>(alert.limit.room)) {
        watched.next_rising_alert = now + std::clamp<Time>(now / 4, 1s, 30s);
        alert.reason = Alert::Reason::Rising;
        raise_(alert);
    }
}

}  // namespace memtide::record
