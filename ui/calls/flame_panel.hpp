#pragma once

#include <QCheckBox>

#include "ui/calls/flame_graph.hpp"

class QHBoxLayout;

namespace memtide::ui {

/// A flame graph with its search, its breadcrumb and its options.
class FlamePanel : public QWidget {
    Q_OBJECT

public:
    explicit FlamePanel(const QString& name);

    FlameGraph& graph() const { return *graph_; }
    analysis::CallTreeShape shape() const { return {bottom_up_->isChecked(), fold_->isChecked()}; }

signals:
    void shape_changed();

private:
    void show_trail();

    FlameGraph* graph_;
    QCheckBox* bottom_up_;
    QCheckBox* fold_;
    QHBoxLayout* trail_;
};

QCheckBox* make_fold_box();
QCheckBox* make_bottom_up_box();

}  // namespace memtide::ui
