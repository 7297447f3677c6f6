#pragma once

#include <QWidget>
#include <functional>

// Each asks where to save, and says so if that fails. A file that was there is never left half replaced.

namespace memtide::ui {

/// Empty if the user has cancelled.
QString ask_for_name(QWidget& parent, const QString& what, const QStringList& suffixes);

void save_text(QWidget& parent, const QString& what, const QString& suffix, const QByteArray& text);

/// As PNG, at twice the size, or as SVG.
void save_picture(QWidget& parent, const QString& what, QSize size, const std::function<void(QPaintDevice&)>& paint);

}  // namespace memtide::ui
