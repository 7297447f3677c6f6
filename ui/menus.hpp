#pragma once

#include <QMenu>

#include "ui/theme.hpp"

namespace memtide::ui {

/// A null action is a separator.
void fill_menu(QMenu& menu, const QList<QAction*>& actions);

/// The one that the user has last chosen.
Theme chosen_theme();
void add_theme_menu(QMenu& menu);
void fill_help_menu(QMenu& menu, QWidget& window);

}  // namespace memtide::ui
