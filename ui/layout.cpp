#include "ui/layout.hpp"

#include <QScreen>
#include <QSplitter>

#include "ui/state/settings.hpp"

namespace memtide::ui {

void save_geometry(const QWidget& window) {
    settings().setValue("layout/window", window.saveGeometry());
}

void restore_geometry(QWidget& window, QSize at_first) {
    constexpr QSize frame(0, 40);
    if (!window.restoreGeometry(settings().value("layout/window").toByteArray())) {
        window.resize(at_first.boundedTo(window.screen()->availableSize() - frame));
        window.move(window.screen()->availableGeometry().topLeft());
    }
}

void save_splitters(const QWidget& page) {
    QSettings kept = settings();
    for (const QSplitter* splitter : page.findChildren<QSplitter*>()) {
        // One that was never shown, or has a part hidden, has no sizes worth keeping.
        if (splitter->isVisible() && !splitter->sizes().contains(0)) {
            kept.setValue("layout/" + splitter->objectName(), splitter->saveState());
        }
    }
}

void restore_splitters(QWidget& page) {
    const QSettings kept = settings();
    for (QSplitter* splitter : page.findChildren<QSplitter*>()) {
        splitter->restoreState(kept.value("layout/" + splitter->objectName()).toByteArray());
    }
}

}  // namespace memtide::ui
