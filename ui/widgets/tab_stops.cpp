#include "ui/widgets/tab_stops.hpp"

#include <QLayout>
#include <QScrollArea>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>
#include <QTabWidget>

namespace memtide::ui {
namespace {

void add_tab_stops(QWidget& widget, QList<QWidget*>& stops);

void add_tab_stops(const QLayout& layout, QList<QWidget*>& stops) {
    for (int index = 0; index < layout.count(); ++index) {
        if (QLayoutItem* item = layout.itemAt(index); item->widget() != nullptr) {
            add_tab_stops(*item->widget(), stops);
        } else if (item->layout() != nullptr) {
            add_tab_stops(*item->layout(), stops);
        }
    }
}

void add_tab_stops(QWidget& widget, QList<QWidget*>& stops) {
    QList<QWidget*> parts;
    if (const auto* splitter = qobject_cast<QSplitter*>(&widget)) {
        for (int index = 0; index < splitter->count(); ++index) {
            parts << splitter->widget(index);
        }
    } else if (const auto* tabs = qobject_cast<QTabWidget*>(&widget)) {
        parts << tabs->tabBar() << tabs->cornerWidget()
              << tabs->findChild<QStackedWidget*>({}, Qt::FindDirectChildrenOnly);
    } else if (const auto* scroller = qobject_cast<QScrollArea*>(&widget)) {
        parts << scroller->widget();
    } else if ((widget.focusPolicy() & Qt::TabFocus) != 0 && widget.focusProxy() == nullptr) {
        stops << &widget;
    } else if (widget.layout() != nullptr) {
        add_tab_stops(*widget.layout(), stops);
    }
    parts.removeAll(nullptr);
    for (QWidget* part : parts) {
        add_tab_stops(*part, stops);
    }
}

}  // namespace

void move_focus(QWidget& root, bool forward) {
    QList<QWidget*> stops;
    add_tab_stops(root, stops);
    stops.removeIf([](const QWidget* stop) { return !stop->isVisible() || !stop->isEnabled(); });
    if (!forward) {
        std::ranges::reverse(stops);
    }
    const auto current = std::ranges::find_if(stops, &QWidget::hasFocus);
    if (!stops.isEmpty()) {
        const bool wraps = current == stops.end() || current + 1 == stops.end();
        (wraps ? stops.front() : current[1])->setFocus(forward ? Qt::TabFocusReason : Qt::BacktabFocusReason);
    }
}

}  // namespace memtide::ui
