#include "analysis/curves/progress.hpp"

#include <algorithm>
#include <cmath>

namespace memtide::analysis {

Progress::Progress(TimeRange range, const StepsIn& steps_in) : range_(range) {
    constexpr int parts = 8;
    // Beyond that, the quick steps are of another kind, such as those that load data.
    constexpr double greatest_slowing = 12;
    std::vector<double> steps;
    for (int part = 0; part < parts && steps_in; ++part) {
        const Time length = range.length() / parts;
        steps.push_back(steps_in({range.from + length * part, range.from + length * (part + 1)}).value_or(0));
    }
    if (steps.empty() || std::ranges::min(steps) * greatest_slowing <= std::ranges::max(steps)) {
        return;
    }
    knots_ = {0};
    for (const double count : steps) {
        knots_.push_back(knots_.back() + count);
    }
    for (double& knot : knots_) {
        knot /= knots_.back();
    }
}

double Progress::at(Time time) const {
    const auto parts = static_cast<double>(knots_.size() - 1);
    const double along = parts * to_seconds(time - range_.from) / to_seconds(std::max(range_.length(), Time{1}));
    const double part = std::clamp(std::floor(along), 0.0, parts - 1);
    const auto index = static_cast<std::size_t>(part);
    return std::lerp(knots_[index], knots_[index + 1], along - part);
}

Time Progress::time_at(double progress) const {
    const auto next = std::upper_bound(knots_.begin() + 1, knots_.end() - 1, progress);
    const double along = static_cast<double>(next - knots_.begin() - 1) + (progress - next[-1]) / (next[0] - next[-1]);
    return range_.from + from_seconds(to_seconds(range_.length()) * along / static_cast<double>(knots_.size() - 1));
}

}  // namespace memtide::analysis
