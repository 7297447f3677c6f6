#pragma once

#include <QElapsedTimer>
#include <QTimer>

#include "model/run.hpp"
#include "ui/state/tasks.hpp"

namespace memtide::ui {

/// Says when an unfinished capture is to be read again, and whether its recorder is still at work.
class LivePoll : public QObject {
    Q_OBJECT

public:
    /// A poll waits until `may_read`, since new answers would start the views' slow questions over.
    LivePoll(Tasks& tasks, std::function<bool()> may_read);

    /// True if the run is not as it was last seen.
    bool see(const RunInfo& run);
    void forget() { seen_.reset(); }
    void resume();

    /// The capture has grown within the last few seconds.
    bool is_live() const { return is_live_; }
    /// It is live, but work was cancelled.
    bool is_paused() const { return is_live_ && !timer_.isActive(); }

signals:
    void due();

private:
    std::optional<std::pair<Time, bool>> seen_;
    bool is_live_ = false;
    QTimer timer_;
    QElapsedTimer since_growth_;
};

}  // namespace memtide::ui
