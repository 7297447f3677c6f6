#pragma once

#include <QWidget>
#include <functional>

namespace memtide::ui {

/// Empty if the user has cancelled.
QStringList choose_files(QWidget& parent);

/// Asks for before and after, and proposes the two most recent.
void open_compare_dialog(QWidget& parent, const std::function<void(const QStringList&)>& compare);

}  // namespace memtide::ui
