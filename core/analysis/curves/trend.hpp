#pragma once

#include "analysis/curves/model.hpp"
#include "analysis/curves/progress.hpp"

// The one test for growth, for blocks and for curves alike. docs/findings.md explains it.

namespace memtide::analysis {

enum class Shape {
    /// Too little survives, or no more than chance could explain.
    Flat,
    /// What survives came in one or two bursts.
    Load,
    /// It came for a while, and then ever less of it: a warm-up, or a cache that is full.
    LevelledOff,
    /// It fits growth and levelling off about equally well.
    Unclear,
    Growing,
};

struct Trend {
    Shape shape = Shape::Flat;
    /// Where it grew. For what has levelled off, that ends where it did so.
    TimeRange range;
    /// Over that range, without loads, and one standard error of it.
    double growth = 0;
    double error = 0;
    /// Per second. The bounds take in the error and the pace of the second half.
    double rate = 0;
    double slowest = 0;
    double fastest = 0;
    /// The least growth that would have counted.
    double threshold = 0;
    /// The growth is far beyond that, and has neither few bursts nor signs of slowing.
    bool beyond_doubt = false;

    bool grows() const { return shape == Shape::Growing; }
};

/// A trend of the same shape and range at another rate.
Trend at_rate(Trend trend, double rate);

/// Judges what was born in the range and is still alive at its end. `least` is the smallest growth that matters, and
/// `resolution` the error of any sum of lives beyond their own variances.
Trend judge_lives(std::span<const Life> lives, const Progress& progress, double least, double resolution = 0);

/// The same for the lives that a curve's model implies. `sample_size` is what one sample adds to a sampled curve.
Trend judge_curve(Points points, double least, const StepsIn& steps_in = {}, double sample_size = 0);

/// Memory that piles up for a while and is then freed all together.
struct Buildup {
    /// Of the highest one, from its first birth to its top.
    Trend rise;
    int count = 0;
};
/// Among the lives that end within the range.
std::optional<Buildup> find_buildup(std::span<const Life> lives, TimeRange range, double least);

/// What is live at the end, if the lives all end at about one age, as in a cache whose items expire. Otherwise 0.
double amount_that_expires(std::span<const Life> lives, TimeRange range);

}  // namespace memtide::analysis
