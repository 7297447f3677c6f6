#include "bench/generated_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "store/write/capture_writer.hpp"

namespace memtide::bench {
namespace {

using namespace std::chrono_literals;

/// The parent uses these; all eight workers use all the others.
constexpr int parent_stacks = 20'000;
/// Each process allocates 250 MiB/s.
constexpr int samples_per_second = 1000;
constexpr ImageId leaking_image{5};
constexpr ImageId spiking_image{1};
constexpr Time step_length = 600ms;
constexpr int holders_per_process = 16;

/// Zipf's law: the nth of `count` is drawn with a chance near 1/n.
int zipf(Random& random, int count) {
    return std::min(count - 1, static_cast<int>(std::pow(count + 1.0, uniform(random))) - 1);
}

/// 50,000 stacks of 20 to 70 frames, drawn from 30,000 frames of which 5,000 are the user's. Two more follow: the
/// leak and the spike.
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
    for (const int line : {leak_line, spike_line}) {
        const FrameId frame = writer.add_frame({"keep", "/project/leak.py", line, "", Language::Python, Origin::User});
        stacks.push_back(writer.add_stack(std::array{frame}, Domain::Heap));
    }
    return stacks;
}

/// One process's allocations, as the probe would sample them.
class Churn {
public:
    Churn(ImageId image, std::span<const StackId> stacks) : image_(image), stacks_(stacks), changes_(stacks.size()) {}

    /// Unless the second is `in_full`, only the blocks that outlive it are drawn.
    void advance(int second, bool in_full, Random& random) {
        // Start-up touches every stack, and one in eight keeps its block for good.
        for (std::size_t stack = 0; second == 1 && stack < stacks_.size(); ++stack) {
            allocate(stack, second, stack % 8 == 0 ? -1 : 0, random);
        }
        for (int sample = 0; sample < samples_per_second / (in_full ? 1 : 20); ++sample) {
            // 95% die at once, 4.7% live about 20 s and 0.3% about 10 min.
            const double kind = std::lerp(in_full ? 0 : 0.95, 1, uniform(random));
            const double life = kind < 0.95 ? 0 : 1 - std::log(1 - uniform(random)) * (kind < 0.997 ? 20 : 600);
            allocate(static_cast<std::size_t>(zipf(random, static_cast<int>(stacks_.size()))), second,
                     std::min(static_cast<int>(life), horizon - 1), random);
        }
        for (const auto& [stack, amount] : std::exchange(deaths_[static_cast<std::size_t>(second % horizon)], {})) {
            change(stack).live += -amount;
        }
    }

    void take_changes(std::vector<StackChange>& out) {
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
        constexpr std::array unmoved{Metric::Threads, Metric::Descriptors, Metric::RssFile};
        const std::int64_t floor = std::ranges::count(unmoved, metric.metric) > 0 ? gib : level;
        sample.set(metric.metric,
                   metric.gauge ? floor + static_cast<std::int64_t>(random() % 4096 * 4096) : time.count());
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
    for (const Category category : host_categories) {
        footprint += *sample.get(metric_of(category));
    }
    sample.set(Metric::Footprint, footprint);
    writer.add_sample(sample);
}

/// At the rates that the recorder settles to.
void write_counters(store::CaptureWriter& writer, int second, std::span<const Churn> processes, Random& random) {
    for (int quarter = 0; quarter < 4; ++quarter) {
        const Time time = std::chrono::seconds(second) - 750ms + 250ms * quarter;
        const bool spikes = quarter == 3 && second % seconds_between_spikes == 0;
        std::int64_t total = 0;
        for (int index = 0; index < process_count; ++index) {
            const std::int64_t live = processes[static_cast<std::size_t>(index)].live() +
                                      (index + 1 == leaking_image.value ? second * leak_per_second : 0) +
                                      (index + 1 == spiking_image.value && spikes ? spike_size.count : 0);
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
            write_sample(writer, Family::Machine, {}, time, total, random);
            write_sample(writer, Family::Gpu, {.gpu = {1}}, time, 20 * gib, random);
            write_sample(writer, Family::GpuProcess, {ImageId{1}, GpuId{1}}, time, 19 * gib, random);
        }
    }
}

/// Every process has lists of metrics that grow for ever, and one has the leak's holder among them.
void write_holders(store::CaptureWriter& writer, int second, StackId leak) {
    const Time time = std::chrono::seconds(second);
    for (ImageId image{1}; image.value <= process_count; ++image.value) {
        if (second % 60 == image.value) {
            writer.add_full_collection({image, time});
        }
        if (second % 1800 == 10) {
            Census census{image, time, 25'000};
            for (int type = 1; type <= 20; ++type) {
                census.types.push_back({fmt::format("Type{}", type), {type * mib}, 1000L * type});
            }
            writer.add_census(census);
        }
        for (int index = 1; index <= holders_per_process && second % 300 == 10; ++index) {
            Holder holder{.id = {(image.value - 1) * holders_per_process + index},
                          .image = image,
                          .kind = HolderKind::Local,
                          .module = "leak",
                          .function = "keep",
                          .expression = fmt::format("metrics[{}]", index),
                          .type = "list",
                          .item_type = "float",
                          .item_size = {32}};
            if (image == leaking_image && index == 1) {
                holder.expression = "pages";
                holder.item_type = "bytes";
                holder.item_size = {leak_per_second};
                holder.links = {{leak, {second * leak_per_second}, 100}};
            }
            writer.put_holder(holder);
            writer.add_holder_length({holder.id, time, second});
        }
    }
}

}  // namespace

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
    const StackId leak = stacks[stack_count];
    const StackId spike = stacks[stack_count + 1];
    constexpr Amount spiked{spike_size.count, 1};
    std::int64_t step = 1;
    int last_written = 0;
    for (int second = 1; second <= seconds; ++second) {
        // Thinning leaves far less than this of the days before the last, and writing them all would take hours.
        const bool in_full = seconds - second < 86'400 || second % 15 == 0 || second % seconds_between_spikes <= 1;
        for (Churn& process : processes) {
            process.advance(second, in_full, random);
        }
        write_holders(writer, second, leak);
        if (!in_full) {
            continue;
        }
        Snapshot snapshot{.time = std::chrono::seconds(second)};
        for (Churn& process : processes) {
            process.take_changes(snapshot.changes);
        }
        const std::int64_t elapsed = second - std::exchange(last_written, second);
        const Amount leaked{elapsed * leak_per_second, elapsed * 40};
        snapshot.changes.push_back({leaking_image, leak, leaked, leaked});
        if (second % seconds_between_spikes == 0) {
            snapshot.changes.push_back({spiking_image, spike, spiked, spiked});
        } else if (second > 1 && second % seconds_between_spikes == 1) {
            snapshot.changes.push_back({spiking_image, spike, -spiked});
        }
        writer.add_snapshot(snapshot);
        write_counters(writer, second, processes, random);
        for (; step * step_length <= snapshot.time; ++step) {
            writer.add_step({step * step_length, step, step});
        }
        // The recorder commits every second, which changes nothing in the file but the time spent waiting for the disk.
        if (second % 10 == 0) {
            writer.commit(snapshot.time);
        }
    }
    writer.finish(std::chrono::seconds(seconds), {.code = 0});
}

}  // namespace memtide::bench
