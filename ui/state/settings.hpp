#pragma once

#include <QDateTime>
#include <QSettings>

namespace memtide::ui {

/// What the window remembers from one use to the next, beside the list of hidden sites.
/// Only its owner can read the file.
QSettings settings();

/// For any text of the job's that goes there.
QString without_secrets(const QString& text);

struct RecentCapture {
    QString path;
    QString command;
    QDateTime recorded;
    /// "Growing", "Stable" or "Too short to tell", and then why.
    QString verdict;
    QString headline;
    /// Those that were imported or merged with it.
    QStringList other_files;
};

/// The most recently opened first.
QList<RecentCapture> recent_captures();
void remember_capture(const RecentCapture& capture);
void forget_capture(const QString& path);

}  // namespace memtide::ui
