#pragma once

#include <QComboBox>

#include "analysis/queries/timeline.hpp"
#include "ui/plot/overview_strip.hpp"
#include "ui/state/session.hpp"

class QMenu;

namespace memtide::ui {

/// The session's lanes, with their tools and the overview.
class Timeline : public QWidget {
public:
    explicit Timeline(Session& session);
    ~Timeline() override;

    TimePlot& plot() const { return *plot_; }

private:
    /// What does not depend on the view.
    struct Outline {
        Series footprint;
        std::set<analysis::LaneKind> with_content;
    };

    QLayout* make_tools();
    QMenu* make_lanes_menu();
    bool shows(analysis::LaneKind kind) const;
    void choose_stacking();
    void follow_capture();
    void fit_view();
    void follow_selection();
    void load_outline();
    /// The plot's width, if the whole run is in view.
    std::optional<int> width_of_whole() const;
    void follow_view();
    void load_lanes();
    void show_lanes();
    void show_axis();
    std::function<void()> choice_for(const analysis::Band& band);

    Session& session_;
    Viewport viewport_;
    TimePlot* plot_;
    OverviewStrip* strip_;
    QComboBox* stacking_;
    QComboBox* axis_;
    QAction* follow_ = nullptr;
    /// The capture before this one was stacked by site, for want of categories.
    bool began_by_site_ = false;
    /// The lanes that the user has switched on or off.
    std::map<analysis::LaneKind, bool> forced_;
    /// `width_of_whole()` when the lanes were last asked for.
    std::optional<int> asked_whole_;
    Query<Outline> outline_;
    Query<std::vector<analysis::Lane>> lanes_;
};

}  // namespace memtide::ui
