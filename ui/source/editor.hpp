#pragma once

#include <QWidget>

namespace memtide::ui {

/// Asks for the editor's command first if there is none yet. The file's name is one argument, and no shell sees it.
void open_in_editor(QWidget& parent, const QString& file, int line);

/// False if the user has cancelled.
bool choose_editor(QWidget& parent);

}  // namespace memtide::ui
