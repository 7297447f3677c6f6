#pragma once

#include <QLabel>

#include "ui/page.hpp"
#include "ui/state/settings.hpp"
#include "ui/widgets/list_view.hpp"

namespace memtide::ui {

/// The ways to begin, and the captures that were open lately.
class StartPage : public Page {
    Q_OBJECT

public:
    /// Each action gets a large button, with its "What's this" text beneath its name.
    explicit StartPage(const QList<QAction*>& ways);

    void show_failure(const QString& reason);
    void reload() override;

signals:
    /// One to open, or before and after.
    void captures_chosen(const QStringList& paths);

private:
    /// The earliest recorded first.
    QStringList selected_paths() const;

    QLabel* failure_;
    ListView* list_;
    QList<RecentCapture> recent_;
};

}  // namespace memtide::ui
