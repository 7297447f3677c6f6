#pragma once

#include <QComboBox>

#include "analysis/queries/timeline.hpp"
#include "ui/plot/overview_strip.hpp"
#include "ui/plot/period_strip.hpp"
#include "ui/state/session.hpp"

class QBoxLayout;

namespace memtide::ui {

/// The session's plot, with its tools and phases above it and its tracks beneath.
class Timeline : public QWidget {
    Q_OBJECT

public:
    explicit Timeline(Session& session);
    ~Timeline() override;

    TimePlot& plot() const { return *plot_; }
    QBoxLayout* tools() const { return tools_; }
    /// Its footprint is drawn dashed beneath this run's.
    void show_earlier_run(const std::filesystem::path& path);

signals:
    /// The earlier first.
    void periods_chosen(const analysis::Period& one, const analysis::Period& other);

private:
    void make_tools();
    QWidget* make_period_comparison();
    void follow_capture();
    void fit_view();
    void follow_selection();
    /// The plot's width, if the whole run is in view.
    std::optional<int> width_of_whole() const;
    void follow_view();
    std::vector<analysis::Site> sites_to_stack() const;
    void load_lanes();
    void show_lanes();
    void show_axis();
    void colour_bands(const analysis::Lane& lane, PlotLane& shown) const;
    std::function<void()> choice_for(const analysis::Band& band);

    struct Lanes {
        std::vector<analysis::Lane> lanes;
        /// Those that its bands refer to.
        std::vector<analysis::Site> sites;
    };
    /// What depends on the processes and the device, but on no range.
    struct Outline {
        Series footprint;
        Series earlier;
        analysis::SiteTable table;
    };

    Session& session_;
    Viewport viewport_;
    TimePlot* plot_;
    PeriodStrip* periods_;
    OverviewStrip* strip_;
    QComboBox* stacking_;
    QComboBox* axis_;
    QBoxLayout* tools_ = nullptr;
    QAction* follow_ = nullptr;
    bool is_stacking_chosen_ = false;
    std::filesystem::path earlier_;
    /// The tracks that the user has opened as lanes.
    std::set<analysis::LaneKind> opened_;
    /// `width_of_whole()` when the lanes were last asked for.
    std::optional<int> asked_whole_;
    /// All that the outline depends on, as it was last asked for. Nothing once the capture has changed.
    std::optional<std::tuple<std::vector<Pid>, Device, analysis::Suppressions, Time, std::filesystem::path>>
        asked_outline_;
    Query<Outline> outline_;
    Query<Lanes> lanes_;
};

}  // namespace memtide::ui
