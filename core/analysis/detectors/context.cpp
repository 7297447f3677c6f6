#include "analysis/detectors/context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/queries/call_path.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

constexpr std::size_t detail = 300;

/// Without a last point that the next one shows to be a dip, since it would pass for a fall.
Series within(const Series& series, TimeRange range) {
    const Points inside = points_in(series, range);
    const bool ends_in_a_dip = inside.size() > 4 && &inside.back() != &series.back() &&
                               inside.back().value < inside.end()[-2].value &&
                               (&inside.back() + 1)->value >= inside.end()[-2].value;
    return {inside.begin(), inside.end() - (ends_in_a_dip ? 1 : 0)};
}

StepsIn steps_by(const Pace& pace, TimeRange whole) {
    const Loop* loop = pace.loop_through(whole);
    return [&pace, loop](TimeRange range) {
        return loop != nullptr ? pace.passes_in(*loop, range) : pace.steps_in(range);
    };
}

}  // namespace

DetectorContext::DetectorContext(const Scope& scope, TimeRange range, Suppressions hidden)
    : scope_(scope),
      range_(range),
      hidden_(std::move(hidden)),
      pace_(scope.capture()),
      progress_(range, steps_by(pace_, range)),
      processes_(processes_of(scope.whole_tree() ? scope.images() : scope.capture().images())),
      stacks_(scope.capture().stacks()) {
    constexpr std::size_t fewest_surveys = 5;
    constexpr std::size_t most_images = 300;
    has_ledger_ = ledger({Metric::Stacks}).size() >= fewest_surveys;
    const auto overlap = [&](const Image* image) {
        return std::min(image->ended.value_or(range.to), range.to) - std::max(image->started, range.from);
    };
    for (const Image& image : scope.images()) {
        if (overlap(&image) >= Time{}) {
            all_images_.push_back(image);
        }
        if (overlap(&image) >= std::min<Time>(range.length() / 10, std::chrono::seconds(2))) {
            images_.push_back(&image);
        }
    }
    std::ranges::stable_sort(images_, std::greater{}, overlap);
    images_.resize(std::min(images_.size(), most_images));
}

DetectorContext DetectorContext::without(std::span<const Pid> pids) const {
    DetectorContext rest = *this;
    const auto is_left_out = [&](const Image& image) { return std::ranges::count(pids, image.pid) > 0; };
    for (const Image& image : scope_.images()) {
        if (is_left_out(image) && image.ended.value_or(range_.to) >= range_.to) {
            rest.left_out_.push_back(&image);
        }
    }
    std::erase_if(rest.images_, [&](const Image* image) { return is_left_out(*image); });
    std::erase_if(rest.all_images_, is_left_out);
    rest.ledger_.clear();
    return rest;
}

BlamedSite DetectorContext::site_of(StackId stack) const {
    return blame(capture(), stack, index_of(stack) < stacks_.size() ? stacks_[index_of(stack)] : store::StackInfo{});
}

Series DetectorContext::ledger(Metrics metrics) const {
    Series sum;
    for (const Metric metric : metrics) {
        const auto [entry, added] = ledger_.try_emplace(metric);
        if (added) {
            entry->second = within(scope_.ledger(metric, range_, detail), range_);
            for (const Image* image : left_out_) {
                entry->second = add(std::move(entry->second), series_of(*image, {metric}), -1);
            }
        }
        sum = sum.empty() ? entry->second : add(std::move(sum), entry->second);
    }
    return sum;
}

Series DetectorContext::series_of(const Image& image, Metrics metrics, GpuId gpu) const {
    const TimeRange life{std::max(range_.from, image.started), std::min(range_.to, image.ended.value_or(range_.to))};
    Series sum;
    for (const Metric metric : metrics) {
        Series part = within(capture().series(metric, {image.id, gpu}, life, detail), life);
        sum = sum.empty() ? std::move(part) : add(std::move(sum), part);
    }
    return sum;
}

Series DetectorContext::series(Metric metric, GpuId gpu) const {
    return within(capture().series(metric, {.gpu = gpu}, range_, detail), range_);
}

Series DetectorContext::footprint() const {
    return within(scope_.footprint(range_, 10 * detail), range_);
}

Series DetectorContext::own_footprint() const {
    return has_ledger_ ? add(ledger({Metric::Footprint}), ledger({Metric::Files, Metric::Profiler}), -1) : footprint();
}

Series DetectorContext::beyond_tracemalloc() const {
    return ledger({Metric::Stacks}).empty() ? ledger({Metric::Unexplained}) : Series{};
}

std::optional<Limit> DetectorContext::room_on(GpuId id) const {
    for (const Gpu& gpu : capture().gpus()) {
        if (auto limit = gpu.id == id ? gpu_limit(capture(), gpu, range_.to) : std::nullopt) {
            limit->room += point_at(scope_.gpu_use(Metric::GpuProcessCached, {range_.to, range_.to}, 1, id), range_.to)
                               .value_or(Point{})
                               .value;
            return limit;
        }
    }
    return std::nullopt;
}

Trend DetectorContext::trend_of(Points curve, double least, double sample_size) const {
    const auto steps_in = [this](TimeRange range) { return progress_.at(range.to) - progress_.at(range.from); };
    return judge_curve(curve, least, steps_in, sample_size);
}

std::vector<GrownImage> DetectorContext::grown_images(Metrics metrics) const {
    std::vector<GrownImage> grown;
    for (const Image* image : images_) {
        const Series curve =
            image->ended.value_or(range_.to) >= range_.to - range_.length() / 5 ? series_of(*image, metrics) : Series{};
        if (curve.size() > 1) {
            const Time length = span_of(curve) / 5;
            const auto low = [](Points part) { return std::ranges::min_element(part, {}, &Point::value); };
            const auto first = low(first_part(curve, length));
            const auto last = low(last_part(curve, length));
            const double rate = static_cast<double>(last->value - first->value) / to_seconds(last->time - first->time);
            grown.push_back({image, rate * to_seconds(span_of(curve))});
        }
    }
    std::ranges::stable_sort(grown, std::greater{}, &GrownImage::growth);
    const double least = grown.empty() ? 0 : std::max(0.0, grown.front().growth / 5);
    std::erase_if(grown, [&](const GrownImage& each) { return each.growth <= least; });
    return grown;
}

std::string DetectorContext::name(const Image& image) const {
    const auto process = std::ranges::find_if(processes_, [&](const Process& each) {
        return each.pid == image.pid && each.started <= image.started &&
               each.ended.value_or(image.started) >= image.started;
    });
    const std::string label = process != processes_.end() ? label_of(processes_, *process) : image.name;
    const std::string where = process != processes_.end() ? whereabouts_of(*process) : "";
    if (!image.pid) {
        return elide(label, 40);
    }
    return fmt::format("{} (pid {}{})",
                       label == "fork"                                           ? "a forked worker"
                       : process != processes_.end() && is_worker(process->role) ? "a " + label
                                                                                 : elide(label, 40 + where.size()),
                       image.pid.value, label.starts_with(where) ? "" : ", " + where);
}

std::vector<ProcessShare> DetectorContext::shares_of(std::span<const GrownImage> grown) const {
    std::vector<ProcessShare> shares;
    for (const GrownImage& each : grown) {
        shares.push_back({each.image->pid, name(*each.image), {std::llround(each.growth)}});
    }
    return shares;
}

std::vector<ListingEntry> DetectorContext::gains_of(const Image& image, ListingKind kind) const {
    const Listing before = capture().listing_at(image.id, kind, range_.from);
    Listing after = capture().listing_at(image.id, kind, range_.to);
    for (ListingEntry& entry : after.entries) {
        const auto earlier = std::ranges::find(before.entries, entry.name, &ListingEntry::name);
        entry.amount -= earlier != before.entries.end() ? earlier->amount : 0;
    }
    std::erase_if(after.entries, [](const ListingEntry& entry) { return entry.amount <= 0; });
    std::ranges::stable_sort(after.entries, std::greater{}, &ListingEntry::amount);
    return after.entries;
}

Rates DetectorContext::rates_of(const Trend& trend) const {
    const auto per = [&](std::optional<double> count) {
        return count ? std::optional(trend.rate * to_seconds(trend.range.length()) / *count) : std::nullopt;
    };
    Rates rates{.per_step = per(pace_.steps_in(trend.range)), .per_mark = per(pace_.marks_in(trend.range))};
    (scope_.run().timed ? rates.per_second : rates.per_reading) = trend.rate;
    return rates;
}

Finding DetectorContext::place_in_time(FindingKind kind, Cause cause, const Trend& trend, Points curve) const {
    Finding finding{.kind = kind,
                    .confidence = trend.beyond_doubt ? Confidence::High : Confidence::Medium,
                    .cause = std::move(cause),
                    .range = range_,
                    .mark_name = pace_.mark_name(),
                    .on_gpu = kind == FindingKind::Gpu || scope_.device().is_gpu};
    if (trend.range.from > range_.from + range_.length() / 6) {
        finding.began = trend.range.from;
    }
    if (curve = points_in(curve, trend.range); curve.size() > 1) {
        finding.timing = pace_.timing_of(curve);
        finding.phase = pace_.phase_of(curve);
    }
    return finding;
}

Finding DetectorContext::growth_of(FindingKind kind, Cause cause, const Trend& trend, Points curve) const {
    Finding finding = place_in_time(kind, std::move(cause), trend, curve);
    finding.bytes = Bytes{std::llround(trend.growth)};
    finding.byte_rates = rates_of(trend);
    if (finding.is_growth() && !finding.on_gpu) {
        finding.forecast = forecast(memory_limit(capture(), range_.to), range_.to, trend.slowest, trend.fastest,
                                    largest_fall(footprint()));
    }
    return finding;
}

Finding DetectorContext::climb_of(FindingKind kind, Cause cause, const Trend& trend, Points curve) const {
    Finding finding = place_in_time(kind, std::move(cause), trend, curve);
    finding.count = std::llround(trend.growth);
    finding.count_rates = rates_of(trend);
    return finding;
}

bool is_being_recorded(const RunInfo& run) {
    const Time age = std::chrono::duration_cast<Time>(std::chrono::system_clock::now().time_since_epoch()) -
                     Time{run.started_unix_us} - run.duration;
    return !run.complete && std::chrono::abs(age) <= std::chrono::seconds(3);
}

}  // namespace memtide::analysis
