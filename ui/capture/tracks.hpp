#pragma once

#include "analysis/queries/tracks.hpp"
#include "ui/plot/time_plot.hpp"
#include "ui/state/session.hpp"
#include "ui/widgets/list_view.hpp"

namespace memtide::ui {

/// One line beneath a plot for each group of processes, each GPU and each count that moves. A group opens into its
/// members; choosing processes or a GPU selects them.
class Tracks : public ListView {
    Q_OBJECT

public:
    Tracks(Session& session, TimePlot& plot);

signals:
    /// The user wants it as a full lane, or no longer does.
    void lane_toggled(analysis::LaneKind kind);

private:
    struct Question {
        Device device;
        TimeRange range;
        std::set<std::string> opened;

        bool operator==(const Question&) const = default;
    };

    void load();
    void refresh();
    void fit();
    void take_selection();
    void act_on(const QModelIndex& index);
    Row row_of(const analysis::Track& track, std::int64_t highest);

    Session& session_;
    TimePlot& plot_;
    /// The names of the groups that are open.
    std::set<std::string> opened_;
    /// By a row's item.
    std::vector<const analysis::Track*> items_;
    /// Loading waits until the view has come to rest.
    QTimer rest_;
    /// Nothing once the capture has changed.
    std::optional<Question> asked_;
    Query<std::vector<analysis::Track>> tracks_;
};

}  // namespace memtide::ui
