#pragma once

#include <functional>

#include "analysis/floor.hpp"

namespace memtide::analysis {

enum class Shape {
    /// The floor rose by too little, or by no more than chance could explain.
    Flat,
    /// It rose once or twice, and was flat otherwise.
    Step,
    /// It rose for a while, and then hardly any more: a warm-up, or a cache that is full.
    LevelledOff,
    Growing,
};

/// What the floor of a curve did, in the curve's own unit.
struct Trend {
    Shape shape = Shape::Flat;
    /// Where it grew. For a floor that levelled off, that ends where it did so.
    TimeRange range;
    /// Of a growing floor, without its one-off steps.
    double growth = 0;
    /// Per second. The bounds take in the noise and both halves of the range.
    double rate = 0;
    double slowest = 0;
    double fastest = 0;
    /// How far above the floor the curve's lowest points lie.
    double scatter = 0;
    /// The least growth that would have counted.
    double threshold = 0;
    /// The growth is far beyond that, and has neither few steps nor signs of slowing.
    bool beyond_doubt = false;

    bool grows() const { return shape == Shape::Growing; }
};

/// How many steps the job took in a range, where that is known.
using StepsIn = std::function<std::optional<double>(TimeRange)>;

/// True if the floor rises more slowly after `bend` only because the job does its steps more slowly.
bool only_slows_down(Points floor, Time bend, const StepsIn& steps_in);

/// `least` is the smallest rise that matters. docs/findings.md gives the method.
Trend find_trend(Points points, double least, const StepsIn& steps_in = {});

}  // namespace memtide::analysis
