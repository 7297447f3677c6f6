#pragma once

#include <vector>

#include "model/units.hpp"

namespace memtide::ui {

/// Which stretch of time is in view, and which were before.
class Viewport {
public:
    TimeRange view() const { return view_; }
    /// What there is data for. No length until there is any.
    TimeRange extent() const { return extent_; }
    /// The newest data is in view, and stays so as more comes.
    bool follows() const { return follows_; }

    /// `ahead` is the share of the view that may lie beyond the end, for a forecast.
    void set_extent(TimeRange extent, double ahead);
    /// Moved and cut to fit.
    void show(TimeRange wanted);
    void show_all() { show({extent_.from, extent_.from + longest()}); }
    void follow() { show({extent_.to, extent_.to + view_.length()}); }
    /// Below 1 zooms in.
    void zoom(Time fixed, double factor);
    /// By a share of the view; negative goes back in time.
    void pan(double share);

    /// Call before a change that "back" should undo.
    void remember();
    bool can_go(bool forward) const { return !(forward ? later_ : earlier_).empty(); }
    void go(bool forward);

private:
    Time longest() const;

    TimeRange extent_;
    double ahead_ = 0;
    TimeRange view_{Time{}, std::chrono::seconds(1)};
    bool follows_ = true;
    bool shows_all_ = true;
    /// A range of no length stands for all there is, however much that has become.
    std::vector<TimeRange> earlier_;
    std::vector<TimeRange> later_;
};

}  // namespace memtide::ui
