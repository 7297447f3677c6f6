#include "ui/start/start_page.hpp"

#include <QFileInfo>
#include <QKeyEvent>
#include <QPainter>
#include <QPushButton>

#include "ui/icons.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

class WayButton : public QAbstractButton {
public:
    explicit WayButton(QAction& action) : action_(action) {
        name_widget(*this, "Start: " + action.objectName());
        setAccessibleDescription(action.whatsThis());
        setToolTip(action.toolTip());
        setAttribute(Qt::WA_Hover);
        setFocusPolicy(Qt::StrongFocus);
        setMinimumSize(fontMetrics().height() * 8, fontMetrics().height() * 15 / 2);
        setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
        connect(this, &QAbstractButton::clicked, &action, &QAction::trigger);
    }

private:
    void keyPressEvent(QKeyEvent* event) override {
        event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter ? click()
                                                                        : QAbstractButton::keyPressEvent(event);
    }

    void paintEvent(QPaintEvent* /*event*/) override {
        const QColor accent = palette().highlight().color();
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(underMouse() || hasFocus() ? accent : tinted(muted_text(), 0.4));
        painter.setBrush(tinted(accent, isDown() ? 0.25 : underMouse() ? 0.1 : 0));
        painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);

        const int line = fontMetrics().height();
        const QRect inside = rect().adjusted(line, line, -line * 2 / 3, 0);
        action_.icon().paint(&painter, {inside.topLeft(), QSize(2 * line, 2 * line)});
        painter.setPen(muted_text());
        painter.drawText(inside.adjusted(0, line * 5 / 2, 0, 0), Qt::TextWordWrap, action_.whatsThis());
        QFont title = font();
        title.setBold(true);
        title.setPointSizeF(title.pointSizeF() * medium_type);
        painter.setFont(title);
        painter.setPen(palette().text().color());
        painter.drawText(QRect(inside.left() + line * 5 / 2, inside.top(), inside.width(), 2 * line), Qt::AlignVCenter,
                         action_.objectName());
    }

    const QAction& action_;
};

QLayout* make_heading() {
    auto* logo = new QLabel;
    logo->setPixmap(application_icon().pixmap(QSize(52, 52), logo->devicePixelRatioF()));
    auto* name = new QLabel("memtide");
    make_bold(*name, large_type);
    auto* purpose = new QLabel("Find out why a job's memory grows. Choose a way to begin, or drop a capture here.");
    purpose->setForegroundRole(QPalette::PlaceholderText);
    auto* heading = new QGridLayout;
    heading->setVerticalSpacing(0);
    heading->setHorizontalSpacing(14);
    heading->addWidget(logo, 0, 0, 2, 1);
    heading->addWidget(name, 0, 1);
    heading->addWidget(purpose, 1, 1);
    heading->setColumnStretch(1, 1);
    return heading;
}

}  // namespace

StartPage::StartPage(const QList<QAction*>& ways)
    : list_(new ListView("Recent captures", {{"Capture"}, {"Command"}, {"Recorded"}, {"Verdict"}, {"Why"}}, 4)) {
    QHBoxLayout* buttons = make_row({});
    buttons->setSpacing(10);
    for (QAction* way : ways) {
        buttons->addWidget(new WayButton(*way));
    }
    setFocusProxy(buttons->itemAt(0)->widget());
    auto* title = new QLabel("Recent captures");
    make_bold(*title, medium_type);
    const auto choose = [this] { open_selected(); };
    QAction* open = make_action(*list_, {"Open selected"}, choose);
    QAction* compare = make_action(*list_, {"Compare selected", {}, "Ctrl-click two captures to compare them"}, choose);
    QAction* forget = make_action(*list_, {"Remove from list", {Qt::Key_Delete}, "The file stays where it is"}, [this] {
        std::ranges::for_each(selected_paths(), forget_capture);
        reload();
    });
    forget->setShortcutContext(Qt::WidgetShortcut);
    const auto enable = [=, this] {
        open->setEnabled(selected_paths().size() == 1);
        compare->setEnabled(selected_paths().size() == 2);
        forget->setEnabled(!selected_paths().isEmpty());
    };
    enable();
    connect(list_->selectionModel(), &QItemSelectionModel::selectionChanged, this, enable);
    connect(list_, &ListView::activated, this, [this](const QModelIndex& index) {
        if (selected_paths().size() != 2) {
            list_->select_rows({index.siblingAtColumn(0)});
        }
        open_selected();
    });

    auto* column = new QWidget;
    column->setMaximumWidth(fontMetrics().height() * 80);
    auto* layout = new QVBoxLayout(column);
    layout->setContentsMargins(24, 24, 24, 16);
    layout->addLayout(make_heading());
    layout->addSpacing(14);
    layout->addLayout(buttons);
    layout->addSpacing(14);
    layout->addLayout(
        make_row({title, nullptr, make_button(open, Qt::ToolButtonTextOnly),
                  make_button(compare, Qt::ToolButtonTextOnly), make_button(forget, Qt::ToolButtonTextOnly)}));
    layout->addWidget(list_, 1);
    QHBoxLayout* centred = make_row({nullptr, column, nullptr});
    centred->setStretch(1, 1000);
    setLayout(centred);
}

QStringList StartPage::selected_paths() const {
    QStringList keys;
    for (const QModelIndex& index : list_->selectionModel()->selectedRows()) {
        keys << list_->rows().row_at(index).key;
    }
    QList<RecentCapture> chosen = recent_;
    chosen.removeIf([&](const RecentCapture& each) { return !keys.contains(each.path); });
    std::stable_sort(chosen.begin(), chosen.end(), [](const RecentCapture& one, const RecentCapture& other) {
        return one.recorded < other.recorded;
    });
    QStringList paths;
    std::ranges::transform(chosen, std::back_inserter(paths), &RecentCapture::path);
    return paths;
}

void StartPage::open_selected() {
    const QStringList paths = selected_paths();
    if (paths.size() == 1) {
        emit captures_chosen(paths + std::ranges::find(recent_, paths.front(), &RecentCapture::path)->other_files,
                             Taken::Together);
    } else {
        emit captures_chosen(paths, Taken::Compared);
    }
}

void StartPage::reload() {
    recent_ = recent_captures();
    std::vector<Row> rows;
    for (const RecentCapture& each : recent_) {
        Row& row =
            rows.emplace_back(Row{.key = each.path,
                                  .cells = {plain(QFileInfo(each.path).fileName().toStdString()), each.command,
                                            each.recorded.toString("yyyy-MM-dd HH:mm"), each.verdict, each.headline},
                                  .tip = plain(each.path.toStdString()) + "\n" + each.headline});
        row.cells[3].swatch = each.verdict.startsWith("Growing")  ? growth_colour(1)
                              : each.verdict.startsWith("Stable") ? growth_colour(-1)
                                                                  : rest_colour();
    }
    list_->show_rows(std::move(rows),
                     "Captures that you record or open appear here, with their verdicts.\n"
                     "On a machine with no display, record with: memtide run -- python train.py");
}

}  // namespace memtide::ui
