#include "ui/text.hpp"

#include <QFile>

#include "model/text.hpp"

namespace memtide::ui {

QString plain(std::string_view text) {
    return QString::fromStdString(printable(text));
}

QString tooltip(const QString& text) {
    // Without a width, Qt wraps rich text into a narrow column.
    const QString width = text.size() > 60 ? " width='440'" : "";
    return text.isEmpty() ? text
                          : "<table" + width + "><tr><td style='white-space:pre-wrap'>" + text.toHtmlEscaped() +
                                "</td></tr></table>";
}

QString button_text(QString text) {
    return text.replace('&', "&&");
}

QString capitalised(QString text) {
    return text.replace(0, 1, text.left(1).toUpper());
}

std::filesystem::path path_of(const QString& name) {
    return QFile::encodeName(name).toStdString();
}

QString name_of_path(const std::filesystem::path& path) {
    return QFile::decodeName(path.c_str());
}

}  // namespace memtide::ui
