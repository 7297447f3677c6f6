#include <algorithm>
#include <csignal>

#include "analysis/detectors/detectors.hpp"
#include "analysis/queries/sites.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

struct Kill {
    const Image* victim = nullptr;
    Time time{};
    Confidence confidence = Confidence::High;
    OomKill::Proof proof = OomKill::Proof::Counted;
};

/// Of those that ended in the range or had not ended by then, the largest, which is whom the kernel picks.
const Image* largest_to_end(const Scope& scope, TimeRange range) {
    const Image* largest = nullptr;
    for (const Image& image : scope.images()) {
        const Time end = image.ended.value_or(scope.run().complete ? Time::max() : range.to);
        if (end >= range.from && end <= range.to && (largest == nullptr || image.peak_rss > largest->peak_rss)) {
            largest = &image;
        }
    }
    return largest;
}

std::optional<Kill> counted_kill(const Scope& scope) {
    const RunInfo& run = scope.run();
    const Series kills = scope.capture().series(Metric::CgroupOomKills, {}, {Time{}, run.duration}, 10'000);
    const auto before = std::ranges::adjacent_find(kills, std::less{}, &Point::value);
    // The other ranks of a job can outlive the one that was killed by minutes.
    if (run.exit.oom == true && scope.whole_tree() && (run.recordings == 1 || before == kills.end())) {
        const Image* victim = largest_to_end(scope, {run.duration - 30s, run.duration});
        return Kill{victim, victim != nullptr ? *victim->ended : run.duration};
    }
    if (before == kills.end()) {
        return std::nullopt;
    }
    // The cgroup may hold other jobs, and a process that ends by itself is seldom among the largest.
    const Image* victim = largest_to_end(scope, {before->time, std::next(before)->time + 3s});
    const auto largest = std::ranges::max_element(scope.images(), {}, &Image::peak_rss);
    const bool is_root = victim != nullptr && !victim->parent;
    if (victim == nullptr || !victim->ended ||
        victim->peak_rss.value_or(Bytes{}).count < largest->peak_rss.value_or(Bytes{}).count / 2 ||
        (is_root && run.exit.oom == false)) {
        return std::nullopt;
    }
    return Kill{victim, *victim->ended, Confidence::Medium, OomKill::Proof::CountedWithoutVictim};
}

/// The least room that was left in the last moments.
std::optional<Limit> tightest(const Scope& scope, Time time) {
    std::optional<Limit> tightest;
    for (const Time back : {Time{}, Time{250ms}, Time{500ms}, Time{1s}, Time{2s}}) {
        const auto limit = memory_limit(scope.capture(), std::max(Time{}, time - back));
        tightest = limit && (!tightest || limit->room < tightest->room) ? limit : tightest;
    }
    return tightest;
}

std::optional<Kill> probable_kill(const Scope& scope) {
    const RunInfo& run = scope.run();
    const bool cut_off = !run.complete && !is_being_recorded(run);
    const bool killed = run.complete && (run.exit.signal == SIGKILL || run.exit.code == 128 + SIGKILL);
    const auto limit = tightest(scope, run.duration);
    if (!scope.whole_tree() || !(cut_off || killed) || !limit || limit->room > limit->size / 10) {
        return std::nullopt;
    }
    return Kill{largest_to_end(scope, {run.duration - 2s, run.duration}), run.duration, Confidence::Low,
                cut_off ? OomKill::Proof::CutOff : OomKill::Proof::Signal};
}

}  // namespace

std::optional<Finding> find_oom_kill(const DetectorContext& context) {
    const Scope& scope = context.scope();
    auto kill = counted_kill(scope);
    kill = kill ? kill : probable_kill(scope);
    if (!kill) {
        return std::nullopt;
    }
    const Time moment =
        highest_point(points_in(scope.tracked(), {kill->time - 1s, kill->time})).value_or(Point{kill->time}).time;
    Finding finding{.kind = FindingKind::OomKill, .confidence = kill->confidence, .range = {moment, moment}};
    if (const auto top = highest_point(scope.footprint({kill->time - 2s, kill->time}, 100))) {
        finding.bytes = Bytes{top->max};
    }
    if (kill->victim != nullptr) {
        finding.processes = {{kill->victim->pid, context.name(*kill->victim)}};
    }
    OomKill cause{kill->proof, kill->time, tightest(scope, kill->time)};
    for (const Site& site : top_sites(scope, {.range = finding.range, .sort_by = SortBy::Live, .top = 3}).sites) {
        if (!finding.site || site.sizes.live.count > finding.bytes.value_or(Bytes{}).count / 20) {
            cause.sites.push_back({context.site_of(site.heaviest), site.sizes.live});
            finding.site = cause.sites.front().site;
        }
    }
    for (const Request& request : context.capture().requests()) {
        if (kill->victim == nullptr || request.image == kill->victim->id) {
            cause.requests.push_back({request, context.site_of(request.stack)});
        }
    }
    finding.cause = std::move(cause);
    return finding;
}

}  // namespace memtide::analysis
