#pragma once

#include <QMainWindow>

namespace memtide::ui {

/// The window's size and place, and that of every splitter in it.
void save_layout(const QMainWindow& window);
void restore_layout(QMainWindow& window);

}  // namespace memtide::ui
