#pragma once

#include <deque>
#include <map>

#include "record/limits/alert.hpp"
#include "record/messages.hpp"

namespace memtide::record {

/// Passes messages on, and raises an alert when the samples among them show that a limit is near.
class LimitWatch final : public MessageSink {
public:
    using Raise = std::function<void(const Alert&)>;

    LimitWatch(MessageSink& sink, WarningRule rule, Raise raise) : sink_(sink), rule_(rule), raise_(std::move(raise)) {}

    void post(Message message) override;

private:
    struct Watched {
        /// Of the last minutes, for the pace.
        std::deque<std::pair<Time, std::int64_t>> usage;
        Time next_rising_alert{};
        bool was_full = false;
    };
    struct WatchedGpu {
        Watched watched;
        std::optional<Bytes> total;
        /// For each process of the job that uses it, what its allocator keeps wholly free.
        std::map<ImageId, std::int64_t> cached;
    };

    void read(const Sample& sample);
    void read_machine(const Sample& sample);
    void read_gpu(const Sample& sample);
    /// `usage` is the figure whose rise would fill the limit.
    void check(Watched& watched, Alert alert, std::int64_t usage);

    MessageSink& sink_;
    WarningRule rule_;
    Raise raise_;
    Bytes footprint_;
    Watched memory_;
    Watched shm_;
    std::optional<std::int64_t> shm_room_at_start_;
    std::map<GpuId, WatchedGpu> gpus_;
};

}  // namespace memtide::record
