#include "ui/state/recordings.hpp"

#include <QFileInfo>

namespace memtide::ui {

Job& Recordings::add(Invocation invocation) {
    auto* job = new Job(tasks_, std::move(invocation), this);
    connect(job, &Job::recording, this, [this, job] { emit began(job->invocation().capture); });
    connect(job, &Job::failed, job, &QObject::deleteLater);
    connect(job, &Job::finished, this, &Recordings::job_finished);
    return *job;
}

QList<Job*> Recordings::running() const {
    QList<Job*> jobs = findChildren<Job*>();
    jobs.removeIf([](const Job* job) { return !job->is_running(); });
    return jobs;
}

Job* Recordings::job_of(const QString& capture) const {
    QList<Job*> jobs = running();
    jobs.removeIf([&](const Job* job) { return QFileInfo(job->invocation().capture) != QFileInfo(capture); });
    return jobs.value(0);
}

std::optional<Invocation> Recordings::launch_of(const QString& capture) const {
    for (const Job* job : findChildren<Job*>()) {
        if (!job->invocation().attaches() && QFileInfo(job->invocation().capture) == QFileInfo(capture)) {
            return job->invocation();
        }
    }
    return std::nullopt;
}

void Recordings::send(const QString& capture, const QStringList& words,
                      const std::function<void(const QString&)>& on_failure) {
    auto* control = new QProcess(this);
    const auto finish = [control, on_failure](bool done) {
        if (!done) {
            on_failure(last_complaint(control->readAllStandardError()));
        }
        control->deleteLater();
    };
    connect(control, &QProcess::finished, this, [finish](int code) { finish(code == 0); });
    connect(control, &QProcess::errorOccurred, this, [finish](QProcess::ProcessError error) {
        if (error == QProcess::FailedToStart) {
            finish(false);
        }
    });
    control->start(memtide_program(), QStringList{"control", "--", capture} + words);
}

void Recordings::order(const QString& capture, const QStringList& words) {
    send(capture, words, [this](const QString& reason) { emit order_failed(reason); });
}

void Recordings::end_job(const QString& capture, bool kill) {
    send(capture, {kill ? "kill-job" : "end-job"}, [this, capture, kill](const QString& reason) {
        if (Job* job = job_of(capture); job != nullptr && !job->invocation().attaches()) {
            job->end(kill);
        } else {
            emit order_failed(reason);
        }
    });
}

void Recordings::finish_orders() {
    for (QProcess* control : findChildren<QProcess*>(Qt::FindDirectChildrenOnly)) {
        control->waitForFinished(5000);
    }
}

}  // namespace memtide::ui
