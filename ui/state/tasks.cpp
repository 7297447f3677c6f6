#include "ui/state/tasks.hpp"

#include "ui/text.hpp"

namespace memtide::ui {

Tasks::Tasks() {
    // Even on one core, so that a slow question cannot hold up the timeline.
    pool_.setMaxThreadCount(4);
}

Tasks::~Tasks() {
    for (Task& task : running_) {
        task.stop.request_stop();
    }
}

void Tasks::start(const QString& name, const std::stop_source& stop, Work work, const Loss& on_loss) {
    running_.push_back({name, stop, on_loss});
    pool_.start([this, stop, on_loss, work = std::move(work)] {
        std::function<void()> deliver;
        try {
            deliver = stop.stop_requested() ? nullptr : work(stop.get_token());
        } catch (const std::exception& error) {
            deliver = [this, on_loss, reason = plain(error.what())] {
                on_loss(capitalised(reason));
                emit failed(reason);
            };
        }
        const auto finish = [this, stop, deliver] {
            if (running_.remove_if([&](const Task& task) { return task.stop == stop; }) > 0) {
                ++finished_;
                deliver();
            }
            finished_ = is_busy() ? finished_ : 0;
            emit progressed();
            if (!is_busy()) {
                emit settled();
            }
        };
        QMetaObject::invokeMethod(this, finish, Qt::QueuedConnection);
    });
    emit progressed();
}

void Tasks::stop(std::stop_source& stop) {
    stop.request_stop();
    running_.remove_if([&](const Task& task) { return task.stop == stop; });
}

void Tasks::cancel_all() {
    // Taking one answer away can ask for another.
    while (is_busy()) {
        Task task = std::move(running_.front());
        running_.pop_front();
        task.stop.request_stop();
        task.on_loss("Cancelled. Reload (F5) to read it again.");
    }
    emit cancelled();
    emit progressed();
}

}  // namespace memtide::ui
