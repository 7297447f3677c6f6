#include "ui/views/banner.hpp"

#include <QGridLayout>
#include <QLabel>
#include <QToolButton>

#include "ui/theme.hpp"

namespace memtide::ui {
namespace {

QString headline_of(const analysis::Diagnosis& diagnosis) {
    if (diagnosis.verdict == analysis::Verdict::Growing) {
        return "▲ " + plain(diagnosis.findings.front().summary());
    }
    QString verdict = plain(describe(diagnosis.verdict));
    verdict.front() = verdict.front().toUpper();
    return verdict + ". " + plain(diagnosis.explanation);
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

    QLabel* headline = make_label("verdict");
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
        const auto& diagnosis = session.diagnosis();
        headline->setText(diagnosis ? headline_of(*diagnosis) : "Reading the capture…");
        QStringList lines;
        for (const std::string& notice : report ? report->notices : std::vector<std::string>{}) {
            lines << "• " + plain(notice);
        }
        for (const std::string& remark : diagnosis ? diagnosis->remarks : std::vector<std::string>{}) {
            lines << "• " + plain(remark);
        }
        notices->setText(lines.join('\n'));
        toggle->setText(lines.size() == 1 ? "1 notice" : QString("%1 notices").arg(lines.size()));
        toggle->setVisible(!lines.isEmpty());
        toggle->setChecked(toggle->isChecked() && !lines.isEmpty());
    };
    connect(&session, &Session::cleared, this, refresh);
    connect(&session, &Session::report_changed, this, refresh);
    connect(&session, &Session::diagnosis_changed, this, refresh);
}

}  // namespace memtide::ui
