#include "ui/layout.hpp"

#include <QSplitter>

#include "ui/state/settings.hpp"

namespace memtide::ui {

void save_layout(const QMainWindow& window) {
    QSettings kept = settings();
    kept.setValue("layout/window", window.saveGeometry());
    for (const QSplitter* splitter : window.findChildren<QSplitter*>()) {
        // One that was never shown has no sizes worth keeping.
        if (splitter->testAttribute(Qt::WA_Resized) && !splitter->testAttribute(Qt::WA_PendingResizeEvent)) {
            kept.setValue("layout/" + splitter->objectName(), splitter->saveState());
        }
    }
}

void restore_layout(QMainWindow& window) {
    const QSettings kept = settings();
    window.restoreGeometry(kept.value("layout/window").toByteArray());
    for (QSplitter* splitter : window.findChildren<QSplitter*>()) {
        splitter->restoreState(kept.value("layout/" + splitter->objectName()).toByteArray());
    }
}

}  // namespace memtide::ui
