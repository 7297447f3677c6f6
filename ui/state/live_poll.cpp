#include "ui/state/live_poll.hpp"

#include <QDateTime>

namespace memtide::ui {
namespace {

constexpr std::chrono::milliseconds poll_period{1000};

}  // namespace

LivePoll::LivePoll(Tasks& tasks, std::function<bool()> may_read) {
    connect(&timer_, &QTimer::timeout, this, [this, may_read = std::move(may_read)] {
        // Trying again soon keeps two live captures from always meeting each other's work.
        timer_.start(may_read() ? poll_period : poll_period / 7);
        if (may_read()) {
            emit due();
        }
    });
    // The next poll would only start the same work again.
    connect(&tasks, &Tasks::cancelled, &timer_, &QTimer::stop);
}

bool LivePoll::see(const RunInfo& run) {
    constexpr qint64 patience_ms = 5000;
    const auto before = std::exchange(seen_, {{run.duration, run.complete}});
    if (before && before->first != run.duration) {
        since_growth_.start();
    }
    // The clock serves from the first look on; growth also when the recorder is on a machine with another clock.
    const qint64 age_ms =
        QDateTime::currentMSecsSinceEpoch() - run.started_unix_us / 1000 - run.duration.count() / 1000;
    is_live_ = !run.complete &&
               (std::abs(age_ms) < patience_ms || (since_growth_.isValid() && since_growth_.elapsed() < patience_ms));
    run.complete ? timer_.stop() : timer_.start(poll_period);
    return before != seen_;
}

void LivePoll::resume() {
    if (is_paused()) {
        timer_.start(poll_period);
    }
}

}  // namespace memtide::ui
