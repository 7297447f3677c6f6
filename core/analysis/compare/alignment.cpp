#include "analysis/compare/alignment.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace memtide::analysis {

Alignment Alignment::shifted(Time duration, Time origin) {
    Alignment alignment;
    alignment.knots_ = {{Time{}, -origin}, {duration, duration - origin}};
    return alignment;
}

std::optional<Alignment> Alignment::by_steps(std::span<const Step> steps) {
    Alignment alignment;
    std::vector<Knot>& knots = alignment.knots_;
    for (const Step& step : steps) {
        constexpr std::int64_t most_steps = 2'000'000'000'000;
        const Time axis = std::chrono::seconds(std::clamp<std::int64_t>(step.count, 0, most_steps));
        if (!step.late && (knots.empty() || axis > knots.back().axis)) {
            knots.push_back({step.time, axis});
        }
    }
    return knots.size() >= std::max<std::size_t>(2, steps.size() / 2) ? std::optional(std::move(alignment))
                                                                      : std::nullopt;
}

Time Alignment::interpolate(Time value, Time Knot::* from, Time Knot::* to) const {
    const auto next = std::ranges::upper_bound(knots_, value, {}, from);
    if (next == knots_.begin() || next == knots_.end()) {
        return (next == knots_.begin() ? knots_.front() : knots_.back()).*to;
    }
    const Knot& early = *std::prev(next);
    const Knot& late = *next;
    const double along = to_seconds(value - early.*from) / to_seconds(late.*from - early.*from);
    return early.*to + from_seconds(along * to_seconds(late.*to - early.*to));
}

Series Alignment::to_axis(const Series& series) const {
    Series aligned;
    for (const Point& point : series) {
        if (covers(point.time)) {
            aligned.push_back({to_axis(point.time), point.value, point.min, point.max});
        }
    }
    return aligned;
}

std::vector<SharedMark> shared_marks(std::span<const Mark> before, std::span<const Mark> after) {
    const auto begins = [](const Mark& mark) {
        return mark.kind == MarkKind::Moment || mark.kind == MarkKind::PhaseStart;
    };
    std::map<std::string_view, Time> later;
    for (const Mark& mark : after) {
        if (begins(mark)) {
            later.try_emplace(mark.label, mark.time);
        }
    }
    std::vector<SharedMark> shared;
    for (const Mark& mark : before) {
        if (const auto found = begins(mark) ? later.extract(mark.label) : decltype(later)::node_type()) {
            shared.push_back({mark.label, mark.time, found.mapped()});
        }
    }
    return shared;
}

}  // namespace memtide::analysis
