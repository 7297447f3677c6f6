#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "analysis/findings/detectors.hpp"
#include "analysis/sites.hpp"
#include "model/quantities.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

struct Kill {
    const Image* victim = nullptr;
    Time time{};
    Confidence confidence = Confidence::High;
    std::string proof;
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
    const std::string proof = "The cgroup's count of OOM kills rose as it died.";
    // The other ranks of a job can outlive the one that was killed by minutes.
    if (run.exit.oom == true && scope.whole_tree() && (run.recordings == 1 || before == kills.end())) {
        const Image* victim = largest_to_end(scope, {run.duration - 30s, run.duration});
        return Kill{victim, victim != nullptr ? *victim->ended : run.duration, Confidence::High, proof};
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
    return Kill{victim, *victim->ended, Confidence::Medium,
                proof + " The count does not name its victim, and only a parent learns how a child ended."};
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
    // A capture that is still being written is not complete either.
    const Time age = std::chrono::duration_cast<Time>(std::chrono::system_clock::now().time_since_epoch()) -
                     Time{run.started_unix_us} - run.duration;
    const bool cut_off = !run.complete && std::chrono::abs(age) > 3s;
    const bool killed = run.complete && (run.exit.signal == SIGKILL || run.exit.code == 128 + SIGKILL);
    const auto limit = tightest(scope, run.duration);
    if (!scope.whole_tree() || !(cut_off || killed) || !limit || limit->room > limit->size / 10) {
        return std::nullopt;
    }
    return Kill{largest_to_end(scope, {run.duration - 2s, run.duration}), run.duration, Confidence::Low,
                cut_off ? "The recording breaks off there, as it does when the kill takes a whole container."
                        : "It was killed there, but no count of the kernel's shows it: systemd-oomd, earlyoom and "
                          "schedulers leave none."};
}

void add_last_moments(const Evidence& evidence, const Kill& kill, Finding& finding) {
    const Scope& scope = evidence.scope();
    const auto last = highest_point(points_in(scope.tracked(), {kill.time - 1s, kill.time}));
    const Time moment = last ? last->time : kill.time;
    finding.range = {moment, moment};
    for (const Site& site : top_sites(scope, {.range = finding.range, .sort_by = SortBy::Live, .top = 3}).sites) {
        const BlamedSite blamed = blame(evidence.capture(), site.heaviest, site.domain);
        if (!finding.site || site.sizes.live.count > finding.bytes.value_or(Bytes{}).count / 20) {
            finding.site = finding.site.value_or(blamed);
            finding.evidence.push_back(
                fmt::format("In the last snapshot, {} held {}.", describe(blamed), format_bytes(site.sizes.live)));
        }
    }
    for (const Request& request : evidence.capture().requests()) {
        if (kill.victim == nullptr || request.image == kill.victim->id) {
            finding.evidence.push_back(describe(evidence.capture(), request));
        }
    }
}

}  // namespace

std::string describe(const store::CaptureReader& capture, const Request& request) {
    return fmt::format("The last {} request was for {}, at {}, by {}.", request.refused ? "refused" : "large",
                       format_bytes(request.size), format_time(request.time),
                       describe(blame(capture, request.stack, Domain::Heap)));
}

void find_oom_kill(const Evidence& evidence, Findings& findings) {
    const Scope& scope = evidence.scope();
    auto kill = counted_kill(scope);
    kill = kill ? kill : probable_kill(scope);
    if (!kill) {
        return;
    }
    const bool sure = kill->confidence == Confidence::High;
    Finding finding{.kind = FindingKind::OomKill,
                    .confidence = kill->confidence,
                    .headline = fmt::format("Out of memory: {} at {}.", sure ? "killed" : "a probable kill",
                                            format_time(kill->time)),
                    .evidence = {kill->proof}};
    if (const auto top = highest_point(scope.footprint({kill->time - 2s, kill->time}, 100))) {
        finding.bytes = Bytes{top->max};
    }
    if (kill->victim != nullptr) {
        finding.processes = {kill->victim->pid};
    }
    const auto limit = tightest(scope, kill->time);
    finding.cause = fmt::format("The OOM killer {}ended {}{}{}.", sure ? "" : "probably ",
                                kill->victim != nullptr ? evidence.name(*kill->victim) : "the job",
                                finding.bytes ? ", with the job at " + format_bytes(*finding.bytes) : "",
                                limit ? " against " + describe(*limit) : "");
    add_last_moments(evidence, *kill, finding);
    finding.advice =
        std::ranges::any_of(findings,
                            [](const Finding& other) { return other.is_growth() && other.byte_rates.per_second; })
            ? "Cure the growth that the next finding describes. A higher limit would only put the kill off."
            : "No steady growth led up to it: the job asked for more at once than there was. Work in smaller pieces, "
              "or raise the limit.";
    // What has happened needs no forecast.
    for (Finding& other : findings) {
        if (other.forecast && other.forecast->limit.kind <= LimitKind::Ram) {
            other.forecast.reset();
        }
    }
    findings.push_back(std::move(finding));
}

}  // namespace memtide::analysis
