// Asks a generated run for findings and sites as the report and the window do, after writing it if it is not there.
// Usage: bench-capture-format FILE [HOURS]. Exits 1 if a limit is missed or an answer is wrong.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/report.hpp"
#include "bench/generated_run.hpp"
#include "model/quantities.hpp"
#include "wording/finding.hpp"

namespace {

using namespace memtide;
using namespace memtide::bench;
using namespace std::chrono_literals;

/// Each query opens the file afresh, and finds the 200 rows that the window shows.
bool time_queries(const std::filesystem::path& path, int seconds) {
    Random random(2);
    std::vector<double> milliseconds;
    bool right = true;
    for (int round = 0; round < 100; ++round) {
        const Time from = from_seconds(uniform(random) * seconds);
        const Time to = from + from_seconds((seconds - to_seconds(from)) * std::pow(uniform(random), 2));
        analysis::ReportRequest request{
            .from = from, .to = to, .group_by = static_cast<analysis::GroupBy>(round % 5), .top = 200};
        if (round < 5) {
            request.from = request.to = std::nullopt;
        }
        // The best of three, since other work on the machine only ever adds time.
        double best = 1e9;
        for (int repeat = 0; repeat < 3; ++repeat) {
            const auto start = std::chrono::steady_clock::now();
            const analysis::Report report = analysis::make_report(store::CaptureReader(path), request);
            best = std::min(
                best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
            const auto leaked =
                static_cast<std::int64_t>(to_seconds(report.table.snapshots->length())) * leak_per_second;
            const auto leak =
                std::ranges::find(report.table.sites, leak_line, [](const auto& site) { return site.place.line; });
            right &= leak != report.table.sites.end()
                         ? leak->sizes.growth.count == leaked
                         : request.group_by != analysis::GroupBy::Line || leaked < 512 * mib;
        }
        milliseconds.push_back(best);
    }
    std::ranges::sort(milliseconds);
    const int limit = seconds > 86400 ? 200 : 100;
    fmt::print("top sites, 100 ranges: median {:.0f} ms, slowest {:.0f} ms (limit {} ms); the leak's growth is {}\n",
               milliseconds[milliseconds.size() / 2], milliseconds.back(), limit, right ? "exact" : "WRONG");
    return right && milliseconds.back() < limit;
}

bool time_diagnosis(const std::filesystem::path& path) {
    const auto start = std::chrono::steady_clock::now();
    const auto findings = analysis::make_diagnosis(store::CaptureReader(path), {}).findings;
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    fmt::print("findings: {:.0f} ms\n", taken.count());
    for (const analysis::Finding& finding : findings) {
        fmt::print("  {}\n", wording::text_of(finding).summary());
    }
    return std::ranges::any_of(findings, [](const analysis::Finding& finding) {
        return finding.site && finding.site->place.line == leak_line && finding.holder &&
               finding.holder->row.holder.path() == leak_holder;
    });
}

/// Each must show in the whole run's curve, and have a snapshot that names its line.
bool check_spikes(const std::filesystem::path& path, int seconds) {
    const store::CaptureReader capture(path);
    const Series curve = capture.series(Metric::TreeFootprint, {}, {Time{}, std::chrono::seconds(seconds)}, 600);
    int drawn = 0;
    int named = 0;
    for (int second = seconds_between_spikes; second < seconds; second += seconds_between_spikes) {
        const Time time = std::chrono::seconds(second);
        const auto point = std::ranges::lower_bound(curve, time, {}, &Point::time);
        drawn += point != curve.end() && point->max - point->min > spike_size.count / 10 * 9 ? 1 : 0;
        const auto sites = analysis::make_report(capture, {.from = time, .to = time, .top = 5}).table.sites;
        named += static_cast<int>(std::ranges::count_if(sites, [](const analysis::Site& site) {
            return site.place.line == spike_line && site.sizes.live == spike_size;
        }));
    }
    const int count = (seconds - 1) / seconds_between_spikes;
    fmt::print("of {} spikes, {} are drawn and {} have their line\n", count, drawn, named);
    return drawn == count && named == count;
}

void describe_snapshots(const std::filesystem::path& path) {
    const std::vector<SnapshotInfo> snapshots = store::CaptureReader(path).snapshots();
    Time widest{};
    for (std::size_t index = 1; index < snapshots.size(); ++index) {
        widest = std::max(widest, snapshots[index].time - snapshots[index - 1].time);
    }
    fmt::print("{} snapshots kept, at most {} apart\n", snapshots.size(), format_time(widest));
}

}  // namespace

int main(int count, char** arguments) try {
    if (count < 2) {
        fmt::print(stderr, "usage: bench-capture-format FILE [HOURS]; an existing FILE is only queried\n");
        return 2;
    }
    const std::filesystem::path path = arguments[1];
    if (!std::filesystem::exists(path)) {
        write_run(path, static_cast<int>((count > 2 ? std::stod(arguments[2]) : 24) * 3600));
    }
    const auto seconds = static_cast<int>(to_seconds(store::CaptureReader(path).run().duration));
    const double megabytes = static_cast<double>(std::filesystem::file_size(path)) / 1e6;
    const double limit = 150 * std::max(1.0, seconds / 86400.0);
    fmt::print("{} of {} processes and {} stacks: {:.1f} MB (limit {:.0f} MB)\n",
               format_time(std::chrono::seconds(seconds)), process_count, stack_count, megabytes, limit);
    describe_snapshots(path);
    const bool diagnosed = time_diagnosis(path);
    const bool has_spikes = check_spikes(path, seconds);
    return time_queries(path, seconds) && diagnosed && has_spikes && megabytes <= limit ? 0 : 1;
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
}
