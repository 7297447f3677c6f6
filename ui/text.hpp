#pragma once

#include <QString>
#include <filesystem>
#include <string_view>

// Text from a capture or a job is only ever shown through these.

namespace memtide::ui {

/// Fit for a cell, or for a label that is set to plain text.
QString plain(std::string_view text);
/// Qt takes any tooltip that looks like HTML for HTML, so tooltips are escaped.
QString tooltip(const QString& text);
/// Buttons and menus take an ampersand for a shortcut.
QString button_text(QString text);
QString capitalised(QString text);

std::filesystem::path path_of(const QString& name);
QString name_of_path(const std::filesystem::path& path);

}  // namespace memtide::ui
