#include "ui/views/banner.hpp"

#include <QGridLayout>
#include <QLabel>
#include <QToolButton>

#include "analysis/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/theme.hpp"

namespace memtide::ui {
namespace {

std::string footprint_sentence(const analysis::Report& report) {
    if (!report.footprint) {
        return "The footprint was not sampled.";
    }
    const std::string level = format_bytes(*report.footprint);
    return report.query.is_moment()
               ? "The footprint is " + level + "."
               : "The footprint changed by " + format_growth(report.footprint_growth.value_or(Bytes{})) + ", to " +
                     level + ".";
}

std::string site_sentence(const analysis::Report& report) {
    if (report.table.sites.empty()) {
        return "";
    }
    const analysis::Site& top = report.table.sites.front();
    const Bytes size = top.sizes.by(report.query.sort_by);
    const std::string place = elide(analysis::short_place(top.place), 60) +
                              (top.place.function.empty() ? "" : " (" + elide(top.place.function, 60) + ")");
    switch (report.query.sort_by) {
        case analysis::SortBy::Growth:
            return top.sizes.clearly_grew() ? place + " grew most, by " + format_bytes(size) + ". "
                                            : "No site clearly grew. ";
        case analysis::SortBy::Live:
            return place + " holds most, " + format_bytes(size) + ". ";
        case analysis::SortBy::Peak:
            return place + " held most at the peak, " + format_bytes(size) + ". ";
        case analysis::SortBy::Allocated:
            break;
    }
    return place + " allocated most, " + format_bytes(size) + ". ";
}

std::string peak_sentence(const analysis::Report& report) {
    return analysis::has_passing_peak(report) && report.query.sort_by == analysis::SortBy::Growth
               ? " At its peak " + format_bytes(report.table.total.at_peak) + " was live: sort by At peak to see what."
               : "";
}

QLabel* make_label(const char* name) {
    auto* label = new QLabel;
    label->setObjectName(name);
    label->setTextFormat(Qt::PlainText);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setWordWrap(true);
    return label;
}

}  // namespace

Banner::Banner(Session& session) {
    setFrameShape(StyledPanel);
    setBackgroundRole(QPalette::Base);
    setAutoFillBackground(true);

    QLabel* headline = make_label("headline");
    QFont bold = font();
    bold.setBold(true);
    headline->setFont(bold);
    QLabel* notices = make_label("notices");
    notices->hide();
    auto* toggle = new QToolButton;
    toggle->setObjectName("show notices");
    toggle->setCheckable(true);
    toggle->setToolTip("What limits this capture");
    connect(toggle, &QToolButton::toggled, notices, &QLabel::setVisible);

    auto* layout = new QGridLayout(this);
    layout->setContentsMargins(10, 5, 6, 5);
    layout->addWidget(headline, 0, 0);
    layout->addWidget(toggle, 0, 1);
    layout->addWidget(notices, 1, 0, 1, 2);
    layout->setColumnStretch(0, 1);

    const auto refresh = [=, &session] {
        const auto& report = session.report();
        headline->setText(report ? plain(site_sentence(*report) + footprint_sentence(*report) + peak_sentence(*report))
                                 : "Reading the capture…");
        QStringList lines;
        for (const std::string& notice : report ? report->notices : std::vector<std::string>{}) {
            lines << "• " + plain(notice);
        }
        notices->setText(lines.join('\n'));
        toggle->setText(lines.size() == 1 ? "1 notice" : QString("%1 notices").arg(lines.size()));
        toggle->setVisible(!lines.isEmpty());
        toggle->setChecked(toggle->isChecked() && !lines.isEmpty());
    };
    connect(&session, &Session::cleared, this, refresh);
    connect(&session, &Session::report_changed, this, refresh);
}

}  // namespace memtide::ui
