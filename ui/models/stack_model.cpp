#include "ui/models/stack_model.hpp"

#include <QFont>
#include <QGuiApplication>
#include <QPalette>

#include "analysis/describe.hpp"
#include "ui/theme.hpp"

namespace memtide::ui {

QVariant StackModel::cell(const analysis::StackFrame& row, int column, int role) const {
    const Frame& frame = row.frame;
    if (role == Qt::DisplayRole) {
        return column == Function ? plain(frame.function.empty() ? "(no symbol)" : frame.function)
               : column == Place  ? plain(analysis::short_place(frame))
                                  : QString(frame.language == Language::Python ? "Python" : "native");
    }
    if (role == Qt::ToolTipRole) {
        const bool has_both = !frame.file.empty() && !frame.library.empty();
        return tooltip(plain(analysis::describe(frame)) + (has_both ? "\n" + plain(frame.library) : ""));
    }
    if (role == Qt::FontRole && row.is_site) {
        QFont font;
        font.setBold(true);
        return font;
    }
    if (role == Qt::ForegroundRole && frame.origin != Origin::User && !row.is_site) {
        return muted_text(QGuiApplication::palette());
    }
    return {};
}

QVariant StackModel::headerData(int section, Qt::Orientation /*orientation*/, int role) const {
    return role == Qt::DisplayRole ? QStringList{"Heaviest stack, innermost first", "Place", "Kind"}.value(section)
                                   : QVariant();
}

}  // namespace memtide::ui
