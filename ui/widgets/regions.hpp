#pragma once

#include <QAction>
#include <QBoxLayout>
#include <QTabWidget>

namespace memtide::ui {

struct Region {
    QWidget* widget = nullptr;
    /// It gains the button that maximises the region.
    QBoxLayout* tools = nullptr;
};

/// Fills `page` with the banner above the three regions. Returns the actions that maximise each, and restore it.
QList<QAction*> arrange_regions(QWidget& page, QWidget* banner, Region timeline, Region detail, Region inspector);

/// `tools` go beside the tabs.
Region make_detail_region(QTabWidget* tabs, QBoxLayout* tools);

}  // namespace memtide::ui
