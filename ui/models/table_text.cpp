#include "ui/models/table_text.hpp"

#include "model/text.hpp"

namespace memtide::ui {
namespace {

QString defused(const QString& text) {
    return QString::fromStdString(inert_cell(text.toStdString()));
}

QString quoted(QString text) {
    return '"' + text.replace('"', "\"\"") + '"';
}

void add_rows(const RowModel& model, const QList<int>& columns, const QModelIndex& parent, std::optional<int> depth,
              QString& csv) {
    for (int row = 0; row < model.rowCount(parent); ++row) {
        QStringList fields = depth ? QStringList{QString::number(*depth)} : QStringList{};
        for (const int column : columns) {
            const Cell& cell = model.cell_at(model.index(row, column, parent));
            fields << (cell.number        ? QString::number(*cell.number)
                       : cell.text == "–" ? ""
                                          : quoted(defused(cell.text)));
        }
        csv += fields.join(',') + "\r\n";
        if (depth) {
            add_rows(model, columns, model.index(row, 0, parent), *depth + 1, csv);
        }
    }
}

}  // namespace

QString as_csv(const RowModel& model, const QList<int>& columns) {
    bool is_tree = false;
    for (int row = 0; row < model.rowCount(); ++row) {
        is_tree = is_tree || model.hasChildren(model.index(row, 0));
    }
    QStringList titles = is_tree ? QStringList{"Depth"} : QStringList{};
    for (const int index : columns) {
        const Column& column = model.columns()[static_cast<std::size_t>(index)];
        titles << quoted(column.title + (column.kind == Column::Size ? " (bytes)" : ""));
    }
    QString csv = titles.join(',') + "\r\n";
    add_rows(model, columns, {}, is_tree ? std::optional(0) : std::nullopt, csv);
    return csv;
}

QString as_copied(const RowModel& model, const QList<int>& columns, const QModelIndexList& rows) {
    QStringList titles;
    for (const int column : columns) {
        titles << model.columns()[static_cast<std::size_t>(column)].title;
    }
    QString text = titles.join('\t') + '\n';
    for (const QModelIndex& row : rows) {
        QStringList fields;
        for (const int column : columns) {
            const Cell& cell = model.cell_at(row.siblingAtColumn(column));
            // A spreadsheet takes the quotes off a pasted field, and would find a formula inside.
            const QString field = cell.number ? cell.text.mid(cell.text.startsWith('+') ? 1 : 0) : defused(cell.text);
            fields << (field.startsWith('"') ? quoted(field) : field);
        }
        text += fields.join('\t') + '\n';
    }
    return text;
}

}  // namespace memtide::ui
