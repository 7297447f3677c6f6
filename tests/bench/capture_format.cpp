// Writes a generated run through the real writer, then asks it for findings and sites as the report and the window do.
// Usage: bench-capture-format FILE [HOURS]. Exits 1 if a limit is missed or an answer is wrong.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "analysis/report.hpp"
#include "model/quantities.hpp"
#include "store/capture_writer.hpp"

namespace {

using namespace memtide;
using namespace std::chrono_literals;

constexpr int process_count = 9;
constexpr int stack_count = 50'000;
/// The parent uses these; all eight workers use all the others.
constexpr int parent_stacks = 20'000;
/// Each process allocates 250 MiB/s.
constexpr int samples_per_second = 1000;
constexpr int leak_line = 1'000'000;
constexpr std::int64_t leak_per_second = 80'000;
constexpr ImageId leaking_image{5};

using Random = std::mt19937_64;

double uniform(Random& random) {
    return static_cast<double>(random() >> 11U) * 0x1p-53;
}

/// Zipf's law: the nth of `count` is drawn with a chance near 1/n.
int zipf(Random& random, int count) {
    return std::min(count - 1, static_cast<int>(std::pow(count + 1.0, uniform(random))) - 1);
}

/// 50,000 stacks of 20 to 70 frames, drawn from 30,000 frames of which 5,000 are the user's. The last is the leak.
std::vector<StackId> write_stacks(store::StackWriter& writer, Random& random) {
    std::vector<FrameId> own;
    std::vector<FrameId> installed;
    for (int index = 0; index < 5'000; ++index) {
        const std::string file = fmt::format("/project/module_{}.py", index / 50);
        const int line = 10 + index % 50 * 9;
        own.push_back(writer.add_frame(
            {fmt::format("Model{}.step_{}", index / 50, index / 5), file, line, "", Language::Python, Origin::User}));
        std::vector<SourceLine> lines;
        for (int number = line - 4; number <= line + 4; ++number) {
            lines.push_back({number, fmt::format("        hidden_{0} = self.layer_{0}(hidden, mask=mask) + {1}", number,
                                                 random() % 999)});
        }
        writer.add_source(file, lines);
    }
    for (int index = 0; index < 25'000; ++index) {
        installed.push_back(writer.add_frame(
            {.function = fmt::format("at::native::structured_kernel_{:016x}::operator()<float, long>", random()),
             .library = fmt::format("/env/lib/library_{}.so", index % 40)}));
    }
    std::vector<StackId> stacks;
    for (int index = 0; index < stack_count; ++index) {
        std::vector<FrameId> frames(20 + random() % 51);
        std::ranges::generate(frames, [&] { return installed[random() % installed.size()]; });
        frames[frames.size() / 2] = own[random() % own.size()];
        stacks.push_back(writer.add_stack(frames, index % 3 == 0 ? Domain::Python : Domain::Heap));
    }
    const FrameId leak = writer.add_frame({"keep", "/project/leak.py", leak_line, "", Language::Python, Origin::User});
    stacks.push_back(writer.add_stack(std::array{leak}, Domain::Heap));
    return stacks;
}

/// One process's allocations, as the probe would sample them.
class Churn {
public:
    Churn(ImageId image, std::span<const StackId> stacks) : image_(image), stacks_(stacks), changes_(stacks.size()) {}

    void advance(int second, Random& random, std::vector<StackChange>& out) {
        // Start-up touches every stack, and one in eight keeps its block for good.
        for (std::size_t stack = 0; second == 1 && stack < stacks_.size(); ++stack) {
            allocate(stack, second, stack % 8 == 0 ? -1 : 0, random);
        }
        for (int sample = 0; sample < samples_per_second; ++sample) {
            // 95% die at once, 4.7% live about 20 s and 0.3% about 10 min.
            const double kind = uniform(random);
            const double life = kind < 0.95 ? 0 : 1 - std::log(1 - uniform(random)) * (kind < 0.997 ? 20 : 600);
            allocate(static_cast<std::size_t>(zipf(random, static_cast<int>(stacks_.size()))), second,
                     std::min(static_cast<int>(life), horizon - 1), random);
        }
        for (const auto& [stack, amount] : std::exchange(deaths_[static_cast<std::size_t>(second % horizon)], {})) {
            change(stack).live += -amount;
        }
        for (const std::size_t stack : std::exchange(touched_, {})) {
            live_ += changes_[stack].live.bytes;
            out.push_back(std::exchange(changes_[stack], {}));
        }
    }

    std::int64_t live() const { return live_; }

private:
    static constexpr int horizon = 8192;

    StackChange& change(std::size_t stack) {
        if (!changes_[stack].image) {
            changes_[stack] = {image_, stacks_[stack]};
            touched_.push_back(stack);
        }
        return changes_[stack];
    }

    /// Each stack has sizes of its own, from 32 B to 4 MiB, that vary by a factor of two.
    void allocate(std::size_t stack, int second, int life, Random& random) {
        const auto size = static_cast<double>((std::uint64_t{4} << (stack * 7 % 17)) * (8 + random() % 8));
        const double weight = -1 / std::expm1(-size / (256 * kib));
        const Amount amount{std::llround(size * weight), std::llround(weight),
                            std::llround(size * size / mib * weight * (weight - 1))};
        change(stack).allocated += amount;
        if (life != 0) {
            change(stack).live += amount;
        }
        if (life > 0) {
            deaths_[static_cast<std::size_t>((second + life) % horizon)].emplace_back(stack, amount);
        }
    }

    ImageId image_;
    std::span<const StackId> stacks_;
    std::vector<StackChange> changes_;
    std::vector<std::size_t> touched_;
    std::vector<std::vector<std::pair<std::size_t, Amount>>> deaths_{horizon};
    std::int64_t live_ = 0;
};

/// Every gauge is noisy, which is the worst case for minima and maxima.
void write_sample(store::CaptureWriter& writer, Family family, Subject subject, Time time, std::int64_t level,
                  Random& random) {
    Sample sample{family, subject, time};
    for (const MetricInfo& metric : metrics_of(family)) {
        sample.set(metric.metric,
                   metric.gauge ? level + static_cast<std::int64_t>(random() % 4096 * 4096) : time.count());
    }
    writer.add_sample(sample);
}

void write_ledger(store::CaptureWriter& writer, ImageId image, Time time, std::int64_t live, Random& random) {
    Sample sample{Family::Ledger, {image}, time};
    std::int64_t footprint = 0;
    for (const MetricInfo& metric : metrics_of(Family::Ledger)) {
        sample.set(metric.metric, 16 * mib + static_cast<std::int64_t>(random() % 256 * 4096));
    }
    sample.set(Metric::NativeHeap, live);
    for (const Category category : all_categories) {
        footprint += *sample.get(metric_of(category));
    }
    sample.set(Metric::Footprint, footprint);
    writer.add_sample(sample);
}

/// At the rates that the recorder settles to.
void write_counters(store::CaptureWriter& writer, int second, std::span<const Churn> processes, Random& random) {
    for (int quarter = 0; quarter < 4; ++quarter) {
        const Time time = std::chrono::seconds(second) - 750ms + 250ms * quarter;
        std::int64_t total = 0;
        for (int index = 0; index < process_count; ++index) {
            const std::int64_t live = processes[static_cast<std::size_t>(index)].live() +
                                      (index + 1 == leaking_image.value ? second * leak_per_second : 0);
            total += live;
            write_sample(writer, Family::Process, {ImageId{index + 1}}, time, live, random);
            if (quarter == 0 && second % 2 == 0) {
                write_sample(writer, Family::Pss, {ImageId{index + 1}}, time, live, random);
                write_ledger(writer, ImageId{index + 1}, time, live, random);
            }
        }
        write_sample(writer, Family::Tree, {}, time, total, random);
        if (quarter == 0 && second % 2 == 0) {
            write_ledger(writer, {}, time, total, random);
        }
        if (quarter == 0) {
            writer.add_step({time, second, second});
            write_sample(writer, Family::Machine, {}, time, total, random);
            write_sample(writer, Family::Gpu, {.gpu = {1}}, time, 20 * gib, random);
            write_sample(writer, Family::GpuProcess, {ImageId{1}, GpuId{1}}, time, 19 * gib, random);
        }
    }
}

void write_run(const std::filesystem::path& path, int seconds) {
    Random random(1);
    store::CaptureWriter writer(path, {.command = "python train.py"});
    const std::vector<StackId> stacks = write_stacks(writer.stacks(), random);
    std::vector<Churn> processes;
    for (int index = 0; index < process_count; ++index) {
        writer.put_image({.id = {index + 1},
                          .pid = {100 + index},
                          .parent = {index == 0 ? 0 : 1},
                          .command = "python train.py",
                          .probed = true});
        const std::span all(stacks.data(), stack_count);
        processes.emplace_back(ImageId{index + 1}, index == 0 ? all.first(parent_stacks) : all.subspan(parent_stacks));
    }
    writer.put_gpu({.id = {1}, .name = "generated"});
    for (const StackId stack : stacks) {
        std::vector<HistogramBucket> buckets;
        for (int bucket = 0; bucket < 10; ++bucket) {
            buckets.push_back({stack, bucket < 3 ? HistogramKind::Size : HistogramKind::Lifetime, 10 + bucket,
                               static_cast<std::int64_t>(random() % 1'000'000)});
        }
        writer.add_histograms(buckets);
    }
    writer.add_snapshot({});
    for (int second = 1; second <= seconds; ++second) {
        Snapshot snapshot{.time = std::chrono::seconds(second)};
        for (Churn& process : processes) {
            process.advance(second, random, snapshot.changes);
        }
        snapshot.changes.push_back({leaking_image, stacks.back(), {leak_per_second, 40}, {leak_per_second, 40}});
        writer.add_snapshot(snapshot);
        write_counters(writer, second, processes, random);
        // The recorder commits every second, which changes nothing in the file but the time spent waiting for the disk.
        if (second % 10 == 0) {
            writer.commit(snapshot.time);
        }
    }
    writer.finish(std::chrono::seconds(seconds), {.code = 0});
}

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
    fmt::print("top sites, 100 ranges: median {:.0f} ms, slowest {:.0f} ms (limit 100 ms); the leak's growth is {}\n",
               milliseconds[milliseconds.size() / 2], milliseconds.back(), right ? "exact" : "WRONG");
    return right && milliseconds.back() < 100;
}

bool time_diagnosis(const std::filesystem::path& path) {
    const auto start = std::chrono::steady_clock::now();
    const auto findings = analysis::make_diagnosis(store::CaptureReader(path), {}).findings;
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    fmt::print("findings: {:.0f} ms\n", taken.count());
    for (const analysis::Finding& finding : findings) {
        fmt::print("  {}\n", finding.summary());
    }
    return !findings.empty() && findings.front().site && findings.front().site->place.line == leak_line;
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
    return time_queries(path, seconds) && diagnosed && megabytes <= limit ? 0 : 1;
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
}
