#pragma once

#include <QObject>
#include <QThreadPool>
#include <functional>
#include <utility>

namespace memtide::ui {

/// Runs one kind of query off the GUI thread. A request that has been overtaken is never started, or if it is under
/// way, its answer is dropped.
class LatestQuery {
public:
    /// Runs in the background, and returns what the GUI thread is to do with the answer.
    using Work = std::function<std::function<void()>()>;

    /// `settled` is called on `context`'s thread after each answer.
    LatestQuery(QObject& context, std::function<void()> settled) : context_(context), settled_(std::move(settled)) {}

    void request(Work work) {
        next_ = std::move(work);
        ++generation_;
        start_next();
    }

    void cancel() { request(nullptr); }
    bool busy() const { return running_; }

private:
    void start_next() {
        if (running_ || !next_) {
            return;
        }
        running_ = true;
        pool_.start([this, work = std::exchange(next_, nullptr), generation = generation_] {
            const auto finish = [this, deliver = work(), generation] {
                running_ = false;
                if (generation == generation_) {
                    deliver();
                }
                start_next();
                settled_();
            };
            QMetaObject::invokeMethod(&context_, finish, Qt::QueuedConnection);
        });
    }

    QObject& context_;
    std::function<void()> settled_;
    Work next_;
    std::uint64_t generation_ = 0;
    bool running_ = false;
    /// Last, since its destructor waits for the work.
    QThreadPool pool_;
};

}  // namespace memtide::ui
