#pragma once

#include "analysis/compare/alignment.hpp"
#include "ui/theme.hpp"

// What a plot shows, with no word of where it came from.

namespace memtide::ui {

enum class Unit { Bytes, Count, Percent };

QString format_value(std::int64_t value, Unit unit);

struct Trace {
    Series points;
    CurveStyle style;
    /// Bands come first, share their times, and are stacked in order.
    bool is_band = false;
    /// What a click on its label does, if anything.
    std::function<void()> choose;
};

struct PlotLane {
    QString title;
    Unit unit = Unit::Bytes;
    std::vector<Trace> traces;
    std::optional<Limit> limit;
    /// Drawn onward from the first curve.
    std::optional<analysis::Forecast> forecast;
    /// The scale reaches at least this far.
    std::int64_t least_height = 0;
    QString if_empty = "No samples here.";
};

/// The signal that ended the job.
struct ProcessEvent {
    Time time{};
    QString text;
};

/// How time is labelled.
struct TimeAxis {
    enum Kind { Elapsed, Clock, Steps };

    Kind kind = Elapsed;
    std::int64_t started_unix_us = 0;
    /// Where the steps lie. Without it, an axis of steps is aligned already.
    std::optional<analysis::Alignment> steps;

    QString describe(Time time) const;
};

struct Scene {
    std::vector<PlotLane> lanes;
    TimeAxis axis;
    /// Both in order of time.
    std::vector<Mark> marks;
    std::vector<ProcessEvent> events;
    std::optional<TimeRange> selection;
    /// The labels have the values of this moment, while it is in view.
    std::optional<Time> labelled;
    /// A moment that another view points at.
    std::optional<Time> cursor;
    /// Moments that belong to the curves of the same colours.
    std::vector<std::pair<Time, QColor>> pins;
};

}  // namespace memtide::ui
