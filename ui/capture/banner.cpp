#include "ui/widgets/banner.hpp"

#include "ui/capture/summary.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/diagnosis.hpp"

namespace memtide::ui {
namespace {

QStringList notices_of(const Session& session) {
    QStringList lines;
    const auto add = [&](std::span<const std::string> texts) {
        for (const std::string& text : texts) {
            lines << plain(text);
        }
    };
    if (session.overview() != nullptr && !session.overview()->hidden_failure.empty()) {
        add({&session.overview()->hidden_failure, 1});
    }
    if (session.report() != nullptr) {
        add(session.report()->notices);
    }
    if (session.diagnosis() != nullptr) {
        add(wording::remarks_of(*session.diagnosis()));
    }
    return lines;
}

QToolButton* make_text_button(const QString& name, const QString& help) {
    auto* button = new QToolButton;
    name_widget(*button, name);
    button->setText(name);
    button->setToolTip(help);
    return button;
}

}  // namespace

QWidget* make_banner(Session& session, const std::function<void()>& show_findings) {
    auto* banner = new Banner("Verdict");
    QToolButton* show = make_text_button("Show", "Select this finding's range, processes and site");
    QToolButton* more = make_text_button("More findings", "List all findings");
    QToolButton* kept = make_text_button("Kept at", "Show the line that adds to the variable which holds the memory");
    banner->add_button(show);
    banner->add_button(kept);
    QObject::connect(kept, &QToolButton::clicked, banner,
                     [&session] { session.choose_holder(session.diagnosis()->findings.front().holder->row); });
    banner->add_button(more);
    QObject::connect(more, &QToolButton::clicked, banner, show_findings);
    QObject::connect(show, &QToolButton::clicked, banner, [&session, show_findings] {
        session.select_finding(session.diagnosis()->findings.front());
        show_findings();
    });
    const auto refresh = [=, &session] {
        const analysis::Diagnosis* diagnosis = session.diagnosis();
        const bool grows = diagnosis != nullptr && diagnosis->verdict == analysis::Verdict::Growing;
        const std::size_t findings = diagnosis != nullptr ? diagnosis->findings.size() : 0;
        banner->show_text(diagnosis == nullptr ? session.why_no_diagnosis()
                          : grows              ? "▲ " + headline_of(*diagnosis)
                                               : verdict_of(*diagnosis) + ". " + headline_of(*diagnosis),
                          grows);
        banner->show_notices(notices_of(session));
        show->setVisible(findings > 0);
        const auto& holder = findings > 0 ? diagnosis->findings.front().holder : std::nullopt;
        kept->setVisible(holder && holder->row.kept_at);
        more->setVisible(findings > 1);
        more->setText(QString("%1 more").arg(findings - 1));
    };
    for (const auto signal : {&Session::overview_changed, &Session::report_changed, &Session::diagnosis_changed}) {
        QObject::connect(&session, signal, banner, refresh);
    }
    refresh();
    return banner;
}

}  // namespace memtide::ui
