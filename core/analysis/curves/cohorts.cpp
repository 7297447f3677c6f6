#include "analysis/curves/cohorts.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace memtide::analysis {
namespace {

/// A burst takes up to this part of what is judged.
constexpr int bursts_in_a_window = 8;

struct Burst {
    std::size_t first = 0;
    std::size_t end = 0;
    double amount = 0;
};

/// The four heaviest that do not overlap, in that order.
std::array<Burst, 4> heaviest_bursts(std::vector<Gain> gains, double width) {
    std::array<Burst, 4> bursts;
    for (Burst& heaviest : bursts) {
        for (Burst burst; burst.end < gains.size();) {
            burst.amount += gains[burst.end++].amount;
            while (burst.first + 1 < burst.end &&
                   (gains[burst.end - 1].at - gains[burst.first].at > width || gains[burst.first].amount == 0)) {
                burst.amount -= gains[burst.first++].amount;
            }
            heaviest = burst.amount > heaviest.amount * (1 + 1e-9) ? burst : heaviest;
        }
        for (std::size_t index = heaviest.first; index < heaviest.end; ++index) {
            gains[index].amount = 0;
        }
    }
    return bursts;
}

/// Its amount over the time since anything of note came before it.
double pace_of(const Burst& burst, std::span<const Gain> gains, double from, double width) {
    double before = 0;
    std::size_t index = burst.first;
    while (index > 0 && before < burst.amount / 4) {
        before += gains[--index].amount;
    }
    const double since = before < burst.amount / 4 ? from : gains[index].at;
    return burst.end == 0 ? 0 : burst.amount / std::max(gains[burst.end - 1].at - since, width);
}

}  // namespace

Gain sum_of(std::span<const Gain> gains) {
    Gain sum;
    for (const Gain& gain : gains) {
        sum = {gain.at, sum.amount + gain.amount, sum.variance + gain.variance};
    }
    return sum;
}

int remove_loads(std::vector<Gain>& gains, double from, double to) {
    constexpr double standing_out = 2.5;
    const double width = (to - from) / bursts_in_a_window;
    std::array<double, bursts_in_a_window> parts{};
    for (const Gain& gain : gains) {
        parts.at(static_cast<std::size_t>(std::clamp((gain.at - from) / width, 0.0, bursts_in_a_window - 1.0))) +=
            gain.amount;
    }
    std::ranges::sort(parts);
    const double usual = parts[parts.size() / 2 - 1];

    const std::vector<Gain> original = gains;
    const auto bursts = heaviest_bursts(gains, width);
    const auto pace = [&](const Burst& burst) { return pace_of(burst, original, from, width); };
    for (const Burst& burst : std::span(bursts).first(2)) {
        if (burst.amount > standing_out * bursts[2].amount &&
            (pace(burst) > standing_out * pace(bursts[2]) || burst.amount > 2 * standing_out * bursts[2].amount)) {
            const double kept = std::min(usual / burst.amount, 1.0);
            for (Gain& gain : std::span(gains).subspan(burst.first, burst.end - burst.first)) {
                gain.amount *= kept;
                gain.variance *= kept;
            }
        }
    }
    const auto left = heaviest_bursts(gains, width);
    return static_cast<int>(std::ranges::count_if(
        left, [&](const Burst& burst) { return burst.amount > left.front().amount / (2 * standing_out); }));
}

Cohorts::Cohorts(std::span<const Gain> gains, double width) {
    // A trickle opens no cohort, and is counted with the next.
    const double trickle = sum_of(gains).amount / 64;
    double opened = 0;
    double sum = 0;
    for (const Gain& gain : gains) {
        sum += gain.amount;
        const bool is_open = !ends_.empty() && gain.at <= opened + width;
        if (!is_open && sum - (ends_.empty() ? 0 : ends_.back().amount) > trickle) {
            opened = gain.at;
            ends_.push_back({gain.at, sum, ends_.empty() || gain.continues ? 0 : gain.at - ends_.back().at});
        } else if (is_open && sum - ends_.back().amount > trickle / 4) {
            ends_.back() = {gain.at, sum, ends_.back().pause};
        }
    }
}

double Cohorts::start() const {
    // The first is taken to have come at the pace of the others.
    const double pace = (amount() - ends_.front().amount) / (end() - ends_.front().at);
    return ends_.front().at - std::min(ends_.front().amount / pace, 1.5 * (ends_[1].at - ends_.front().at));
}

double Cohorts::share_after(double at) const {
    const auto next = std::ranges::lower_bound(ends_.begin(), ends_.end() - 1, at, {}, &End::at);
    const End before = next == ends_.begin() ? End{start()} : next[-1];
    return 1 - std::lerp(before.amount, next->amount, (at - before.at) / (next->at - before.at)) / amount();
}

double Cohorts::end_of_rise() const {
    const End& risen = *std::ranges::lower_bound(ends_, amount() * 15 / 16, {}, &End::amount);
    return std::min(end(), risen.at + (risen.at - start()) * (amount() - risen.amount) / risen.amount);
}

double Cohorts::longest_expected_pause() const {
    double longest = 0;
    double last = 0;
    double last_gain = 0;
    double widening = 1;
    for (std::size_t index = 1; index < ends_.size() && ends_[index].at <= end_of_rise(); ++index) {
        const double pause = ends_[index].pause;
        // A table that doubles waits twice as long for each leap, and then gains twice as much.
        const double gain = ends_[index].amount - ends_[index - 1].amount;
        widening = last > 0 ? std::clamp(std::min(pause / last, gain / last_gain), 1.0, 2.0) : 1;
        last_gain = gain;
        longest = std::max(longest, last = pause);
    }
    return 1.25 * std::max(longest, last * widening);
}

}  // namespace memtide::analysis
