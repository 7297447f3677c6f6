#pragma once

#include <QWidget>

namespace memtide::ui {

/// Moves the focus through the widgets as they are laid out. Qt's own chain goes by when each was made, and loops back
/// at any container that has a focus proxy.
void move_focus(QWidget& root, bool forward);

}  // namespace memtide::ui
