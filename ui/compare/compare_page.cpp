#include "ui/compare/compare_page.hpp"

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "ui/compare/change_views.hpp"
#include "ui/compare/pair_timeline.hpp"
#include "ui/icons.hpp"
#include "ui/text.hpp"
#include "ui/widgets/banner.hpp"
#include "ui/widgets/chip.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/comparison.hpp"

namespace memtide::ui {

using analysis::CompareRequest;

ComparePage::ComparePage(RunPair& pair) : pair_(pair), timeline_(new PairTimeline(pair)) {
    auto* banner = new Banner("Summary");
    QTabWidget* views = make_tabs("Changes", {{"Sites", make_site_changes(pair)},
                                              {"Flame graph", make_flame_changes(pair)},
                                              {"Findings", make_finding_changes(pair)},
                                              {"What differed", make_differences(pair)},
                                              {"Holders", make_holder_changes(pair)},
                                              {"Variables", make_variable_changes(pair)}});
    view_actions_ << make_tab_actions(*this, *views, Qt::CTRL) << nullptr << timeline_->actions() << nullptr;
    auto* below = new QWidget;
    lay_out(*below, make_selection_row(),
            make_splitter("Changes below", Qt::Horizontal, {{make_ledger_changes(pair), 32}, {views, 68}}));
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 4, 6, 0);
    layout->setSpacing(4);
    layout->addWidget(banner);
    layout->addLayout(make_runs_row());
    layout->addWidget(make_splitter("Comparison", Qt::Vertical, {{timeline_, 50}, {below, 50}}), 1);
    setFocusProxy(timeline_);

    connect(&pair, &RunPair::comparison_changed, this, [=, this] {
        const auto& comparison = pair_.comparison();
        QStringList notices;
        for (const std::string& notice : comparison ? comparison->notices : std::vector<std::string>{}) {
            notices << plain(notice);
        }
        banner->show_text(comparison ? plain(wording::summarise(*comparison)) : pair_.why_missing(),
                          comparison && comparison->after.diagnosis.verdict == analysis::Verdict::Growing);
        banner->show_notices(notices);
        const std::size_t differences = comparison ? comparison->differences.size() : 0;
        views->setTabText(3, differences > 0 ? QString("What differed (%1)").arg(differences) : "What differed");
    });
}

QLayout* ComparePage::make_runs_row() {
    QHBoxLayout* row = make_row({});
    for (std::size_t side = 0; side < 2; ++side) {
        const QString name = side == 0 ? "Before" : "After";
        auto* title = new QLabel(name);
        make_bold(*title);
        auto* run = new ElidedLabel(name + " run");
        QAction* open =
            make_action(*this, {"Open " + name.toLower(), {}, "Look at this run alone", icon_of(Icon::Open)},
                        [this, side] { emit captures_chosen({pair_.paths()[side]}); });
        for (QWidget* part : std::initializer_list<QWidget*>{title, make_button(open), run}) {
            row->addWidget(part);
        }
        connect(&pair_, &RunPair::overviews_changed, this, [this, run, side] {
            const Overview* overview = pair_.overviews() != nullptr ? &(*pair_.overviews())[side] : nullptr;
            run->setText(overview == nullptr ? ""
                                             : name_of_path(pair_.paths()[side].filename()) + "  ·  " +
                                                   plain(analysis::short_command(overview->run.command) + "  ·  " +
                                                         format_time(overview->run.duration)));
        });
    }
    view_actions_ << make_action(*this, {"S&wap", {Qt::Key_X}, "Swap before and after", icon_of(Icon::Swap)},
                                 [this] { emit captures_chosen({pair_.paths()[1], pair_.paths()[0]}); });
    row->addWidget(make_button(view_actions_.last(), Qt::ToolButtonTextBesideIcon));
    return row;
}

QLayout* ComparePage::make_selection_row() {
    auto* moment = new Chip("Moment chip", "The end of each run's steady range. Click a timeline for another point.");
    QLineEdit* filter = make_search_box("Filter changes");
    filter->setMaximumWidth(fontMetrics().height() * 14);
    QComboBox* grouping = make_choice("Group changes by", {"By line", "By function", "By file", "By library"});
    const auto take_at = [this](bool peak) {
        pair_.change([&](CompareRequest& request) {
            request.before_at = request.after_at = std::nullopt;
            request.at_peak = peak;
        });
    };
    QAction* peaks =
        make_action(*this, {"&Peaks", {Qt::Key_P}, "Compare each run at its own peak", icon_of(Icon::Peak)},
                    [take_at] { take_at(true); });
    view_actions_ << peaks << make_action(*this, {"F&ilter", {QKeySequence::Find}}, [filter] { filter->setFocus(); })
                  << make_action(*this, {"&Clear selection", {Qt::Key_Escape}}, [=] {
                         filter->clear();
                         take_at(false);
                     });
    connect(moment, &Chip::clicked, this, [take_at] { take_at(false); });
    connect(filter, &QLineEdit::textChanged, this, [this](const QString& text) {
        pair_.change([&](CompareRequest& request) { request.filter.text = text.trimmed().toStdString(); });
    });
    connect(grouping, &QComboBox::activated, this, [this](int index) {
        pair_.change([&](CompareRequest& request) { request.group_by = static_cast<analysis::GroupBy>(index); });
    });
    connect(&pair_, &RunPair::cleared, filter, &QLineEdit::clear);
    connect(&pair_, &RunPair::comparison_changed, this, [this, moment] {
        const auto& comparison = pair_.comparison();
        const CompareRequest& request = pair_.request();
        const QString lead = comparison && comparison->at_peaks ? "Peaks, "
                             : request.before_at                ? "At "
                                                                : "Near their ends, ";
        moment->show_text(
            comparison ? lead + plain(format_time(comparison->before.at) + " and " + format_time(comparison->after.at))
                       : "",
            request.at_peak || request.before_at);
    });
    return make_row({moment, make_button(peaks, Qt::ToolButtonTextBesideIcon), nullptr, filter, grouping});
}

std::function<void()> ComparePage::plot_saver() {
    return [this] { timeline_->save_picture(); };
}

}  // namespace memtide::ui
