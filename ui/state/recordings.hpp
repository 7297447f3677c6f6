#pragma once

#include "ui/state/job.hpp"

namespace memtide::ui {

/// The jobs that this window has started, and orders to any recorder.
class Recordings : public QObject {
    Q_OBJECT

public:
    explicit Recordings(Tasks& tasks) : tasks_(tasks) {}

    /// It is not started yet.
    Job& add(Invocation invocation);
    QList<Job*> running() const;
    /// Null unless this window has started it and it is still running.
    Job* job_of(const QString& capture) const;
    /// How this window has launched it, if it has.
    std::optional<Invocation> launch_of(const QString& capture) const;

    /// The words are those of `memtide control`. The order is carried out even if the window closes meanwhile.
    void order(const QString& capture, const QStringList& words);
    /// Also once its recording has been stopped.
    void end_job(const QString& capture, bool kill);
    /// Waits, briefly, until all orders have been given.
    void finish_orders();

signals:
    void began(const QString& capture);
    void job_finished();
    void order_failed(const QString& reason);

private:
    void send(const QString& capture, const QStringList& words, const std::function<void(const QString&)>& on_failure);

    Tasks& tasks_;
};

}  // namespace memtide::ui
