#include "ui/calls/flame_panel.hpp"

#include <QScrollArea>

#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"
#include "ui/widgets/saving.hpp"

namespace memtide::ui {
namespace {

/// The root, and the last few of the way from it.
constexpr int crumbs = 4;

QCheckBox* make_box(const QString& name, const QString& help, bool checked) {
    auto* box = new QCheckBox(name);
    name_widget(*box, name);
    box->setToolTip(help);
    box->setChecked(checked);
    return box;
}

}  // namespace

QCheckBox* make_fold_box() {
    return make_box("Fold libraries", "Show frames that follow each other in one library, or in an import, as one",
                    true);
}

QCheckBox* make_bottom_up_box() {
    return make_box("Bottom-up", "Begin where the memory was asked for, and go on to the callers", false);
}

FlamePanel::FlamePanel(const QString& name)
    : graph_(new FlameGraph(name)), bottom_up_(make_bottom_up_box()), fold_(make_fold_box()), trail_(make_row({})) {
    auto* scroller = new QScrollArea;
    scroller->setWidget(graph_);
    scroller->setWidgetResizable(true);
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setFocusPolicy(Qt::NoFocus);
    // A bar that came and went would change the width, and so the depth that is worth drawing.
    scroller->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);

    auto* trail = new QWidget;
    trail->setLayout(trail_);
    trail->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    trail_->setSpacing(0);
    for (int place = 0; place < crumbs; ++place) {
        auto* crumb = new QToolButton;
        name_widget(*crumb, QString("Breadcrumb %1").arg(place + 1));
        crumb->setAutoRaise(true);
        connect(crumb, &QToolButton::clicked, this,
                [this, crumb] { graph_->zoom_to(crumb->property("node").toULongLong()); });
        trail_->addWidget(crumb);
    }
    trail_->addStretch(1);

    QLineEdit* search = make_search_box("Search calls");
    search->setMaximumWidth(fontMetrics().height() * 9);
    QLabel* found = make_label("Share found");
    QAction* save = make_action(*graph_, {"&Save…", {}, "Save the flame graph as PNG or SVG"}, [this] {
        save_picture(*this, "Flame graph", {graph_->width(), std::max(1, graph_->minimumHeight())},
                     [this](QPaintDevice& device) { graph_->paint_onto(device); });
    });
    QHBoxLayout* tools = make_row({trail, found, search, bottom_up_, fold_, make_button(save, Qt::ToolButtonTextOnly)});
    tools->setStretch(0, 1);
    lay_out(*this, tools, scroller);
    setFocusProxy(graph_);

    connect(search, &QLineEdit::textChanged, graph_, &FlameGraph::search);
    connect(bottom_up_, &QCheckBox::toggled, this, &FlamePanel::shape_changed);
    connect(fold_, &QCheckBox::toggled, this, &FlamePanel::shape_changed);
    connect(graph_, &FlameGraph::moved_to, scroller,
            [scroller](QPoint to) { scroller->ensureVisible(0, to.y(), 0, 20); });
    connect(graph_, &FlameGraph::view_changed, this, [this, search, found, save] {
        const double share = graph_->share_found();
        found->setText(search->text().trimmed().isEmpty() ? ""
                       : share > 0                        ? QString("%1% found").arg(100 * share, 0, 'f', 1)
                                                          : "Not found");
        save->setEnabled(!graph_->boxes().empty());
        show_trail();
    });
    show_trail();
}

void FlamePanel::show_trail() {
    std::vector<std::size_t> trail = graph_->trail();
    const bool shortened = std::ssize(trail) > crumbs;
    if (shortened) {
        trail.erase(trail.begin() + 1, trail.end() - (crumbs - 1));
    }
    for (std::size_t place = 0; place < crumbs; ++place) {
        auto* crumb = qobject_cast<QToolButton*>(trail_->itemAt(static_cast<int>(place))->widget());
        crumb->setVisible(place < trail.size());
        if (place < trail.size()) {
            const QString name = graph_->name_of(trail[place]);
            const QString lead = place == 0 ? "" : place == 1 && shortened ? "› … › " : "› ";
            crumb->setText(lead + button_text(fontMetrics().elidedText(name.section("  ", 0, 0), Qt::ElideRight,
                                                                       fontMetrics().height() * 7)));
            crumb->setToolTip(tooltip("Zoom to " + name));
            crumb->setProperty("node", static_cast<qulonglong>(trail[place]));
        }
    }
}

}  // namespace memtide::ui
