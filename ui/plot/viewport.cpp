#include "ui/plot/viewport.hpp"

#include <algorithm>

namespace memtide::ui {
namespace {

constexpr Time narrowest = std::chrono::milliseconds(5);

Time scaled(Time span, double factor) {
    return from_seconds(to_seconds(span) * factor);
}

}  // namespace

Time Viewport::longest() const {
    return std::max(narrowest, scaled(extent_.length(), 1 / (1 - ahead_)));
}

void Viewport::set_extent(TimeRange extent, double ahead) {
    extent_ = {extent.from, std::max(extent.to, extent.from + narrowest)};
    ahead_ = ahead;
    shows_all_ ? show_all() : follows_ ? follow() : show(view_);
}

void Viewport::show(TimeRange wanted) {
    if (extent_.length() == Time{}) {
        return;
    }
    const Time length = std::clamp(wanted.length(), narrowest, longest());
    const Time latest = std::max(extent_.from, extent_.to - scaled(length, 1 - ahead_));
    const Time from = std::clamp(wanted.from, extent_.from, latest);
    view_ = {from, from + length};
    shows_all_ = length == longest();
    follows_ = shows_all_ || from == latest;
}

void Viewport::zoom(Time fixed, double factor) {
    factor = std::max(factor, to_seconds(narrowest) / to_seconds(view_.length()));
    show({fixed + scaled(view_.from - fixed, factor), fixed + scaled(view_.to - fixed, factor)});
}

void Viewport::pan(double share) {
    const Time step = scaled(view_.length(), share);
    show({view_.from + step, view_.to + step});
}

void Viewport::remember() {
    if (const TimeRange now = shows_all_ ? TimeRange{} : view_; earlier_.empty() || earlier_.back() != now) {
        earlier_.push_back(now);
    }
    later_.clear();
}

void Viewport::go(bool forward) {
    std::vector<TimeRange>& source = forward ? later_ : earlier_;
    if (!source.empty()) {
        (forward ? earlier_ : later_).push_back(shows_all_ ? TimeRange{} : view_);
        source.back().length() == Time{} ? show_all() : show(source.back());
        source.pop_back();
    }
}

}  // namespace memtide::ui
