#pragma once

#include <QObject>
#include <QThreadPool>
#include <algorithm>
#include <functional>
#include <list>
#include <optional>
#include <stop_token>

namespace memtide::ui {

/// All work that is done off the GUI thread.
class Tasks : public QObject {
    Q_OBJECT

public:
    /// Runs in the background, and returns what the GUI thread is to do with the answer.
    using Work = std::function<std::function<void()>(const std::stop_token&)>;
    /// Is told why there will be no answer.
    using Loss = std::function<void(const QString&)>;

    Tasks();
    ~Tasks() override;

    /// Once `stop` is requested, neither the answer nor `on_loss` is heard of again.
    void start(const QString& name, const std::stop_source& stop, Work work, const Loss& on_loss);
    void stop(std::stop_source& stop);

    bool is_running(const std::stop_source& stop) const { return std::ranges::count(running_, stop, &Task::stop) > 0; }
    bool is_busy() const { return !running_.empty(); }
    /// "Reading the call tree"
    QString oldest_name() const { return running_.empty() ? QString() : running_.front().name; }
    int finished_count() const { return finished_; }
    int running_count() const { return static_cast<int>(running_.size()); }
    void cancel_all();

signals:
    void progressed();
    /// Nothing is running any more.
    void settled();
    void cancelled();
    void failed(const QString& reason);

private:
    struct Task {
        QString name;
        std::stop_source stop;
        Loss on_loss;
    };

    std::list<Task> running_;
    /// Since it was last idle.
    int finished_ = 0;
    /// Last, since its destructor waits for the work.
    QThreadPool pool_;
};

/// One kind of question and its latest answer. Asking again gives up the question before.
template <class Answer>
class Query {
public:
    /// `changed` is called whenever the answer arrives or is taken away.
    Query(Tasks& tasks, QString name, std::function<void()> changed)
        : tasks_(tasks), name_(std::move(name)), changed_(std::move(changed)) {}
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;
    ~Query() { tasks_.stop(stop_); }

    /// `work` runs on another thread, so it must own all that it uses. The old answer stands meanwhile.
    void ask(std::function<Answer(const std::stop_token&)> work) {
        tasks_.stop(stop_);
        stop_ = {};
        loss_.clear();
        const auto run = [this, work = std::move(work)](const std::stop_token& stop) -> std::function<void()> {
            return [this, answer = std::make_shared<Answer>(work(stop))] {
                answer_ = answer;
                changed_();
            };
        };
        // The old answer would pass for that of the new question.
        tasks_.start(name_, stop_, run, [this](const QString& why) { forget(why); });
    }

    void clear() {
        tasks_.stop(stop_);
        forget({});
    }

    bool is_pending() const { return tasks_.is_running(stop_); }
    /// Null while there is none. It may be kept beyond the next answer.
    const std::shared_ptr<const Answer>& answer() const { return answer_; }
    /// What an empty view says while there is no answer.
    QString why_missing() const { return loss_.isEmpty() ? name_ + "…" : loss_; }

private:
    void forget(const QString& why) {
        loss_ = why;
        answer_.reset();
        changed_();
    }

    Tasks& tasks_;
    QString name_;
    std::function<void()> changed_;
    std::stop_source stop_;
    std::shared_ptr<const Answer> answer_;
    QString loss_;
};

}  // namespace memtide::ui
