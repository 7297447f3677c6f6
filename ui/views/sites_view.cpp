#include "ui/views/sites_view.hpp"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QScrollBar>
#include <QStyledItemDelegate>

#include "model/quantities.hpp"
#include "ui/models/site_model.hpp"
#include "ui/views/list_view.hpp"

namespace memtide::ui {
namespace {

class BarDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        QStyledItemDelegate::paint(painter, option, index);
        const double share = index.data(SiteModel::bar_role).toDouble();
        const QRect room = option.rect.adjusted(4, 0, -3, -1);
        const int width = qRound(std::abs(share) * room.width());
        painter->fillRect(room.right() - width + 1, room.bottom() - 2, width, 3, growth_colour({share < 0 ? -1 : 1}));
    }

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const QSize size = QStyledItemDelegate::sizeHint(option, index) + QSize(8, 7);
        // A long name far down the list is not worth taking room from the code.
        const int widest = index.column() != SiteModel::Place ? size.width() : index.row() < 3 ? 240 : 120;
        return {std::min(size.width(), widest), size.height()};
    }
};

QString caption_of(const analysis::Report& report) {
    const TimeRange range = report.query.range;
    const bool moment = report.query.is_moment();
    QString text = moment ? "Top sites at " + plain(format_time(range.to))
                          : "Top sites from " + plain(format_time(range.from)) + " to " + plain(format_time(range.to));
    if (report.pid) {
        text += QString(" in process %1").arg(report.pid->value);
    }
    if (report.table.snapshots) {
        const analysis::SiteSizes& total = report.table.total;
        text += ": " + plain(moment ? format_bytes(total.live) : format_growth(total.growth)) + " in all";
    }
    const std::string caveat = analysis::explain_coarse_snapshots(report);
    return caveat.empty() ? text : text + ". " + plain(caveat);
}

}  // namespace

SitesView::SitesView(Session& session)
    : session_(session),
      sites_(new SiteModel(this)),
      table_(new ListView("sites", "Top sites")),
      caption_(new QLabel),
      grouping_(new QComboBox) {
    caption_->setObjectName("caption");
    caption_->setTextFormat(Qt::PlainText);
    caption_->setWordWrap(true);
    grouping_->setObjectName("grouping");
    grouping_->setAccessibleName("Group by");
    // In the order of analysis::GroupBy.
    grouping_->addItems({"By line", "By function", "By file", "By library", "By stack"});
    table_->show_model(sites_, SiteModel::Code);
    table_->setItemDelegate(new BarDelegate(table_));
    table_->header()->setSectionsClickable(true);
    table_->header()->setSortIndicatorShown(true);

    auto* heading = new QHBoxLayout;
    heading->addWidget(caption_, 1);
    heading->addWidget(grouping_);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 2, 0, 0);
    layout->setSpacing(4);
    layout->addLayout(heading);
    layout->addWidget(table_);

    table_->on_choice(
        [this](const QModelIndex& index) { session_.select_site(static_cast<std::size_t>(index.row())); });
    connect(grouping_, &QComboBox::activated, this,
            [this](int index) { session_.group_by(static_cast<analysis::GroupBy>(index)); });
    connect(table_->header(), &QHeaderView::sectionClicked, this, [this](int column) {
        if (const auto order = SiteModel::order_of(column)) {
            session_.sort_by(*order);
        }
        show_order();
    });
    connect(&session, &Session::cleared, this, &SitesView::show_report);
    connect(&session, &Session::report_changed, this, &SitesView::show_report);
}

void SitesView::show_report() {
    const auto& report = session_.report();
    grouping_->setCurrentIndex(static_cast<int>(session_.grouping()));
    caption_->setText(report ? caption_of(*report) : "Top sites");
    table_->explain_when_empty(report ? plain(analysis::explain_empty_table(*report)) : "Reading the capture…");

    const int scrolled = table_->verticalScrollBar()->value();
    sites_->show(report ? report->table : analysis::SiteTable{},
                 report ? report->query.sort_by : analysis::SortBy::Growth);
    table_->choose_row(session_.site_row());
    if (session_.is_live()) {
        table_->verticalScrollBar()->setValue(scrolled);
    }
    // These need a range.
    const bool moment = report && report->query.is_moment();
    for (const int column : {SiteModel::Growth, SiteModel::AtPeak, SiteModel::Allocated}) {
        table_->setColumnHidden(column, moment);
    }
    show_order();
}

void SitesView::show_order() {
    if (const auto& report = session_.report()) {
        table_->header()->setSortIndicator(SiteModel::column_of(report->query.sort_by), Qt::DescendingOrder);
    }
}

}  // namespace memtide::ui
