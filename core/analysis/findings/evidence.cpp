#include "analysis/findings/evidence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

constexpr std::size_t detail = 300;

Series within(const Series& series, TimeRange range) {
    const Points inside = points_in(series, range);
    return {inside.begin(), inside.end()};
}

}  // namespace

Evidence::Evidence(const Scope& scope, TimeRange range, Suppressions hidden)
    : scope_(scope),
      range_(range),
      hidden_(std::move(hidden)),
      pace_(scope.capture()),
      processes_(processes_of(scope.whole_tree() ? scope.images() : scope.capture().images())) {
    constexpr std::size_t fewest_surveys = 5;
    constexpr std::size_t most_images = 300;
    has_ledger_ = !scope.run().is_imported() && ledger({Metric::Footprint}).size() >= fewest_surveys;
    const auto overlap = [&](const Image* image) {
        return std::min(image->ended.value_or(range.to), range.to) - std::max(image->started, range.from);
    };
    for (const Image& image : scope.images()) {
        if (overlap(&image) >= std::min<Time>(range.length() / 10, std::chrono::seconds(2))) {
            images_.push_back(&image);
        }
    }
    std::ranges::stable_sort(images_, std::greater{}, overlap);
    images_.resize(std::min(images_.size(), most_images));
}

void Evidence::set_aside(std::span<const Image* const> images) {
    aside_.assign(images.begin(), images.end());
    std::erase_if(images_, [&](const Image* image) { return std::ranges::count(aside_, image) > 0; });
    ledger_.clear();
    sites_.reset();
}

Series Evidence::ledger(Metrics metrics) const {
    Series sum;
    for (const Metric metric : metrics) {
        const auto [entry, added] = ledger_.try_emplace(metric);
        if (added) {
            entry->second = within(scope_.ledger(metric, range_, detail), range_);
            for (const Image* image : aside_) {
                entry->second = add(std::move(entry->second), series_of(*image, {metric}), -1);
            }
        }
        sum = sum.empty() ? entry->second : add(std::move(sum), entry->second);
    }
    return sum;
}

Series Evidence::series_of(const Image& image, Metrics metrics, GpuId gpu) const {
    const TimeRange life{std::max(range_.from, image.started), std::min(range_.to, image.ended.value_or(range_.to))};
    Series sum;
    for (const Metric metric : metrics) {
        Series part = within(capture().series(metric, {image.id, gpu}, life, detail), life);
        sum = sum.empty() ? std::move(part) : add(std::move(sum), part);
    }
    return sum;
}

Series Evidence::series(Metric metric, GpuId gpu) const {
    return within(capture().series(metric, {.gpu = gpu}, range_, detail), range_);
}

Series Evidence::footprint() const {
    return within(scope_.footprint(range_, 10 * detail), range_);
}

const SiteTrends& Evidence::sites() const {
    if (!sites_) {
        std::vector<Image> images;
        for (const Image& image : scope_.images()) {
            if (image.ended.value_or(range_.to) >= range_.from && std::ranges::count(aside_, &image) == 0) {
                images.push_back(image);
            }
        }
        sites_ = find_site_trends(scope_, images, range_, steps_in());
    }
    return *sites_;
}

std::vector<Grower> Evidence::growers(Metrics metrics) const {
    std::vector<Grower> growers;
    for (const Image* image : images_) {
        const Series curve =
            image->ended.value_or(range_.to) >= range_.to - range_.length() / 5 ? series_of(*image, metrics) : Series{};
        if (curve.size() > 1) {
            const Time length = span_of(curve) / 5;
            const auto low = [](Points part) { return std::ranges::min_element(part, {}, &Point::value); };
            const auto first = low(first_part(curve, length));
            const auto last = low(last_part(curve, length));
            const double rate = static_cast<double>(last->value - first->value) / to_seconds(last->time - first->time);
            growers.push_back({image, rate * to_seconds(span_of(curve))});
        }
    }
    std::ranges::stable_sort(growers, std::greater{}, &Grower::growth);
    const double least = growers.empty() ? 0 : std::max(0.0, growers.front().growth / 5);
    std::erase_if(growers, [&](const Grower& grower) { return grower.growth <= least; });
    return growers;
}

std::string Evidence::name(const Image& image) const {
    const auto process = std::ranges::find_if(processes_, [&](const Process& each) {
        return each.pid == image.pid && each.started <= image.started &&
               each.ended.value_or(image.started) >= image.started;
    });
    const std::string label = process != processes_.end() ? label_of(processes_, *process) : image.name;
    const std::string where = process != processes_.end() ? whereabouts_of(*process) : "";
    if (!image.pid) {
        return elide(label, 40);
    }
    return fmt::format("{} (pid {}{})", label == "fork" ? "a forked worker" : elide(label, 40 + where.size()),
                       image.pid.value, label.starts_with(where) ? "" : ", " + where);
}

std::string Evidence::list(std::span<const Grower> growers) const {
    constexpr std::size_t most_named = 8;
    std::string text;
    for (const Grower& grower : growers.first(std::min(growers.size(), most_named))) {
        text += fmt::format("{}{} +{}", text.empty() ? "" : ", ", name(*grower.image), size_of(grower.growth));
    }
    return growers.size() > most_named ? fmt::format("{} and {} more", text, growers.size() - most_named) : text;
}

std::string Evidence::who(std::span<const Grower> growers) const {
    return growers.empty()       ? "the job"
           : growers.size() == 1 ? name(*growers.front().image)
                                 : fmt::format("{} processes", growers.size());
}

Rates Evidence::rates_of(const Trend& trend) const {
    const auto per = [&](std::optional<double> count) {
        return count ? std::optional(trend.rate * to_seconds(trend.range.length()) / *count) : std::nullopt;
    };
    return {scope_.run().timed ? std::optional(trend.rate) : std::nullopt, per(pace_.steps_in(trend.range)),
            per(pace_.marks_in(trend.range))};
}

std::string Evidence::describe_rates(const Trend& trend, const std::function<std::string(double)>& amount) const {
    const Rates rates = rates_of(trend);
    std::string text = rates.per_step ? amount(*rates.per_step) + " per step, " : "";
    text += rates.per_mark ? fmt::format("{} per {}, ", amount(*rates.per_mark), pace_.mark_name()) : "";
    return text + amount(trend.rate) + (rates.per_second ? " per second" : " per reading");
}

Finding Evidence::place_in_time(FindingKind kind, const Trend& trend, Points curve) const {
    Finding finding{
        .kind = kind, .confidence = trend.beyond_doubt ? Confidence::High : Confidence::Medium, .range = trend.range};
    curve = points_in(curve, trend.range);
    if (curve.size() < 2) {
        return finding;
    }
    finding.timing = pace_.timing_of(curve);
    if (finding.timing) {
        constexpr std::array<std::string_view, 3> sentences{
            "It grows within each {0}, not at the borders: look at what runs with the steps.",
            "It grows at the border between one {0} and the next, not within: look at what runs once per {0}.",
            "It grows both within each {0} and at the borders."};
        finding.evidence.push_back(
            fmt::format(fmt::runtime(sentences.at(static_cast<std::size_t>(*finding.timing))), pace_.mark_name()));
    }
    if (const auto phase = pace_.phase_of(curve)) {
        finding.evidence.push_back(
            fmt::format("{:.0f}% of it comes in the phase \"{}\", which takes {:.0f}% of the time.",
                        100 * phase->growth, phase->label, 100 * phase->time));
    }
    return finding;
}

Finding Evidence::growth_of(FindingKind kind, const Trend& trend, Points curve) const {
    Finding finding = place_in_time(kind, trend, curve);
    finding.bytes = Bytes{std::llround(trend.growth)};
    finding.byte_rates = rates_of(trend);
    finding.headline = fmt::format("{}: {}.", title_of(kind), describe_rates(trend, size_of));
    finding.evidence.insert(finding.evidence.begin(),
                            fmt::format("In all it took up {} more from {} to {}.", size_of(trend.growth),
                                        format_time(trend.range.from), format_time(trend.range.to)));
    if (kind != FindingKind::Gpu && kind != FindingKind::FileCache) {
        finding.forecast = forecast(memory_limit(capture(), range_.to), range_.to, trend.slowest, trend.fastest,
                                    largest_fall(footprint()));
    }
    return finding;
}

Finding Evidence::climb_of(FindingKind kind, const Trend& trend, Points curve, std::string_view things) const {
    Finding finding = place_in_time(kind, trend, curve);
    finding.count = std::llround(trend.growth);
    finding.count_rates = rates_of(trend);
    const auto amount = [](double count) {
        return count < 100 ? fmt::format("{:.{}g}", count, count < 10 ? 2 : 3) : format_count(std::llround(count));
    };
    finding.headline = fmt::format("{}: up by {}.", title_of(kind), describe_rates(trend, amount));
    finding.evidence.insert(finding.evidence.begin(),
                            fmt::format("There were {} more {} at {} than at {}.", format_count(*finding.count), things,
                                        format_time(trend.range.to), format_time(trend.range.from)));
    return finding;
}

std::vector<Pid> pids_of(std::span<const Grower> growers) {
    std::vector<Pid> pids;
    for (const Grower& grower : growers) {
        pids.push_back(grower.image->pid);
    }
    return pids;
}

Series add(Series sum, const Series& other, int factor) {
    for (Point& point : sum) {
        point.value += factor * point_at(other, point.time).value_or(Point{}).value;
    }
    return sum;
}

Trend at_rate(Trend trend, double rate) {
    for (double* figure : {&trend.growth, &trend.slowest, &trend.fastest}) {
        *figure *= rate / trend.rate;
    }
    trend.rate = rate;
    return trend;
}

std::string describe(const BlamedSite& site) {
    return elide(short_place(site.place), 80) +
           (site.place.function.empty() ? "" : " (" + elide(site.place.function, 80) + ")");
}

std::string size_of(double bytes) {
    return format_bytes({std::llround(bytes)});
}

}  // namespace memtide::analysis
