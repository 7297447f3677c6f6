#pragma once

#include <QWidget>

// What is remembered of the window's shape.

namespace memtide::ui {

void save_geometry(const QWidget& window);
/// It ends up inside its screen, with room for its frame.
void restore_geometry(QWidget& window, QSize at_first);

void save_splitters(const QWidget& page);
void restore_splitters(QWidget& page);

}  // namespace memtide::ui
