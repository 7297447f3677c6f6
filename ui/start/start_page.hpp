#pragma once

#include <QLabel>

#include "ui/page.hpp"
#include "ui/state/opening.hpp"
#include "ui/state/settings.hpp"
#include "ui/widgets/list_view.hpp"

namespace memtide::ui {

/// The ways to begin, and the captures that were open lately.
class StartPage : public Page {
    Q_OBJECT

public:
    /// Each action gets a large button, with its "What's this" text beneath its name.
    explicit StartPage(const QList<QAction*>& ways);

    void reload() override;

signals:
    void captures_chosen(const QStringList& paths, Taken taken);

private:
    /// The earliest recorded first.
    QStringList selected_paths() const;
    void open_selected();

    ListView* list_;
    QList<RecentCapture> recent_;
};

}  // namespace memtide::ui
