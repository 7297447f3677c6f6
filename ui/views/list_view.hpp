#pragma once

#include <QGuiApplication>
#include <QHeaderView>
#include <QPainter>
#include <QTreeView>

#include "ui/theme.hpp"

namespace memtide::ui {

/// Says in the middle of an empty view why it is empty.
inline void paint_explanation(QWidget& viewport, const QString& text) {
    QPainter painter(&viewport);
    painter.setFont(QGuiApplication::font());
    painter.setPen(muted_text(viewport.palette()));
    painter.drawText(viewport.rect().adjusted(24, 8, -24, -8), Qt::AlignCenter | Qt::TextWordWrap, text);
}

/// Rows and columns, of which one row is chosen.
class ListView : public QTreeView {
public:
    ListView(const char* name, const QString& accessible_name) {
        setObjectName(name);
        setAccessibleName(accessible_name);
        setRootIsDecorated(false);
        setUniformRowHeights(true);
        setAllColumnsShowFocus(true);
        header()->setStretchLastSection(false);
        header()->setSectionsMovable(false);
    }

    /// Names take the room that is left and are elided; numbers never are.
    void show_model(QAbstractItemModel* rows, int stretched_column) {
        setModel(rows);
        header()->setSectionResizeMode(QHeaderView::ResizeToContents);
        header()->setSectionResizeMode(stretched_column, QHeaderView::Stretch);
    }

    template <class Chosen>
    void on_choice(Chosen chosen) {
        connect(selectionModel(), &QItemSelectionModel::currentRowChanged, this, [chosen](const QModelIndex& index) {
            if (index.isValid()) {
                chosen(index);
            }
        });
    }

    void choose_row(std::optional<std::size_t> row) {
        if (row) {
            setCurrentIndex(model()->index(static_cast<int>(*row), 0));
        }
    }

    void explain_when_empty(const QString& text) {
        explanation_ = text;
        viewport()->update();
    }
    QString explanation() const { return model()->rowCount() == 0 ? explanation_ : QString(); }

private:
    void paintEvent(QPaintEvent* event) override {
        QTreeView::paintEvent(event);
        paint_explanation(*viewport(), explanation());
    }

    QString explanation_;
};

}  // namespace memtide::ui
