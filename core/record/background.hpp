#pragma once

#include <future>
#include <optional>
#include <thread>

#include "model/units.hpp"

namespace memtide::record {

/// One call at a time that may block in the kernel or a driver. It is never waited for, not even at the end, so it
/// must own everything that it uses.
template <class Result>
class Background {
public:
    bool busy() const { return result_.valid(); }

    template <class Call>
    void start(Call call) {
        std::packaged_task<Result()> task(std::move(call));
        auto result = task.get_future();
        try {
            std::thread(std::move(task)).detach();
            result_ = std::move(result);
        } catch (const std::system_error&) {
            // The job has used up the limit on threads. One reading is lost.
            result_ = {};
        }
    }

    /// Rethrows what the call threw.
    std::optional<Result> take(Time patience = {}) {
        return busy() && result_.wait_for(patience) == std::future_status::ready ? std::optional(result_.get())
                                                                                 : std::nullopt;
    }

private:
    std::future<Result> result_;
};

}  // namespace memtide::record
