#include "ui/widgets/banner.hpp"

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/limits.hpp"

namespace memtide::ui {
namespace {

std::vector<Banner::Figure> figures_of(const Session& session) {
    std::vector<Banner::Figure> figures;
    if (const analysis::Report* report = session.report()) {
        const analysis::ReportRequest& request = session.selection().request();
        const QString where = report->after.device.is_gpu ? " on GPU" : "";
        if (report->after.footprint && !request.at_peak && (request.from || session.is_live())) {
            figures.push_back({request.from ? "Selected" : "Now", plain(format_bytes(*report->after.footprint))});
        }
        if (report->peak) {
            figures.push_back({"Peak" + where, plain(format_bytes(*report->peak))});
        }
    }
    if (session.diagnosis() != nullptr && session.diagnosis()->forecast) {
        const QString left = plain(wording::describe_time_left(*session.diagnosis()->forecast));
        figures.push_back({"Full " + left.section(' ', 0, 0), left.section(' ', 1)});
    }
    return figures;
}

}  // namespace

const Frame* line_to_change(const analysis::Finding& finding) {
    return finding.holder && finding.holder->row.kept_at ? &finding.holder->row.kept_at->place
           : finding.site                                ? &finding.site->place
                                                         : nullptr;
}

void go_to_site(Session& session, const analysis::Finding& finding) {
    session.choose({plain(analysis::short_name(finding.site->place)), {finding.site->stack}, finding.site->stack});
}

void go_to_line(Session& session, const analysis::Finding& finding) {
    finding.holder&& finding.holder->row.kept_at ? session.choose_holder(finding.holder->row)
                                                 : go_to_site(session, finding);
}

Banner* make_banner(Session& session, const std::function<void()>& show_line) {
    auto* banner = new Banner;
    QAction* go = make_action(*banner, {"&Go to the line", {Qt::Key_G}, "Show the line that keeps the memory"},
                              [&session, show_line] {
                                  go_to_line(session, *session.culprit());
                                  show_line();
                              });
    QToolButton* button = make_button(go, Qt::ToolButtonTextOnly);
    button->setAutoRaise(false);
    banner->add_button(button);
    const auto refresh = [=, &session] {
        banner->show_headline(session.diagnosis() != nullptr
                                  ? wording::headline_of(*session.diagnosis())
                                  : wording::Headline{.figure = session.why_no_diagnosis().toStdString()});
        banner->show_figures(figures_of(session));
        const Frame* line = session.culprit() != nullptr ? line_to_change(*session.culprit()) : nullptr;
        go->setEnabled(line != nullptr);
        go->setIconText(line != nullptr ? "Go to " + button_text(plain(elide(analysis::short_name(*line), 36))) : "");
        button->setVisible(line != nullptr);
    };
    for (const auto signal : {&Session::overview_changed, &Session::report_changed, &Session::diagnosis_changed}) {
        QObject::connect(&session, signal, banner, refresh);
    }
    refresh();
    return banner;
}

}  // namespace memtide::ui
