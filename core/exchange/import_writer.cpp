#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/queries/scope.hpp"
#include "exchange/import.hpp"
#include "exchange/steps.hpp"
#include "store/write/capture_writer.hpp"

namespace memtide::exchange {
namespace {

Series series_of(std::span<const Reading> readings) {
    Series series;
    for (const auto& [time, value] : readings) {
        series.push_back({time, value, value, value});
    }
    return series;
}

/// A reading stands until the file next tells of anyone after it was due again. `turns` has all those times.
Time end_of(std::span<const Reading> readings, const std::set<Time>& turns) {
    std::vector<Time> gaps{Time{}};
    for (std::size_t index = 1; index < readings.size(); ++index) {
        gaps.push_back(readings[index].time - readings[index - 1].time);
    }
    std::ranges::nth_element(gaps, gaps.begin() + std::ssize(gaps) / 2);
    const Time gap = gaps[gaps.size() / 2];
    const auto next = turns.upper_bound(readings.back().time + gap * 3 / 4);
    return next != turns.end() && *next < readings.back().time + gap * 3 / 2 ? *next
                                                                             : readings.back().time + gap * 3 / 2;
}

/// Between the two readings around it. Nothing if the curve does not reach that far.
std::optional<std::int64_t> value_at(const Series& curve, Time time) {
    const auto around = analysis::points_around(curve, {time, time});
    if (around.size() < 2) {
        const Time reach = curve.size() > 1 ? (curve.back().time - curve.front().time) / std::ssize(curve) : Time{};
        return around.empty() || std::chrono::abs(around.front().time - time) > reach
                   ? std::nullopt
                   : std::optional(around.front().value);
    }
    const double along = to_seconds(time - around.front().time) / to_seconds(around.back().time - around.front().time);
    return std::llround(
        std::lerp(static_cast<double>(around.front().value), static_cast<double>(around.back().value), along));
}

class ImportWriter {
public:
    ImportWriter(const Imported& imported, const std::filesystem::path& path, const std::stop_token& stop)
        : imported_(imported), writer_(path, imported.run) {
        writer_.give_up_on(stop);
    }

    void write() {
        std::vector<std::pair<Series, Time>> totals;
        std::map<GpuId, Gpu> gpus;
        for (const Source& source : imported_.sources) {
            add_curves(source, totals);
            std::ranges::for_each(source.marks, [&](const Mark& mark) { writer_.add_mark(mark); });
            gpus.insert(source.gpus.begin(), source.gpus.end());
        }
        const Series footprint = analysis::sum_of_steps(totals);
        for (const Point& point : footprint) {
            put(Metric::TreeFootprint, {}, point.time, point.value);
        }
        for (const Source& source : imported_.sources) {
            add_states(source, footprint);
        }
        const Source& pacer =
            *std::ranges::max_element(imported_.sources, {}, [](const Source& each) { return each.steps.size(); });
        std::ranges::for_each(count_steps(pacer.steps), [&](const Step& step) { writer_.add_step(step); });
        write_samples();
        write_images();
        for (const auto& [id, gpu] : gpus) {
            writer_.put_gpu(gpu);
        }
        for (const std::string& notice : imported_.notices) {
            writer_.put_notice(notice, notice);
        }
        // With no commit before it, nothing is thinned.
        writer_.finish(imported_.run.duration, {});
    }

private:
    struct Value {
        Time time{};
        Metric metric = Metric::Rss;
        std::int64_t amount = 0;
    };

    void put(Metric metric, Subject subject, Time time, std::int64_t amount) {
        values_[{info_of(metric).family, subject}].push_back({time, metric, amount});
    }

    Image& image_of(const Source& source, const Who& who) {
        const bool several =
            source.has_host_memory() && std::ranges::count_if(imported_.sources, &Source::has_host_memory) > 1;
        const auto [entry, added] = places_.try_emplace({several ? &source : nullptr, who}, images_.size());
        if (added) {
            const std::string own_name = source.command.empty() ? "the process" : source.command;
            images_.push_back({.id = ImageId{static_cast<std::int32_t>(images_.size() + 1)},
                               .pid = who.pid,
                               .command = several            ? source.file.filename().string() + " " + who.name
                                          : who.name.empty() ? own_name
                                                             : who.name,
                               .started = Time::max(),
                               .ended = Time{},
                               .rank = who.rank});
            // Only mprof has a curve for a parent beside those of its children.
            if (const auto root = places_.find({entry->first.first, {}});
                root != entry && root != places_.end() && source.sees_exit) {
                images_.back().parent = images_[root->second].id;
            }
        }
        return images_[entry->second];
    }

    void extend_life(Image& image, const Source& source, Time from, Time to) const {
        image.started = std::min(image.started, from);
        const bool lives_on =
            to > span_.to && !source.sees_exit && span_.to + (to - from) / 10 >= imported_.run.duration;
        image.ended = lives_on || !image.ended
                          ? std::nullopt
                          : std::optional(std::max(*image.ended, std::min(to, imported_.run.duration)));
    }

    void add_curves(const Source& source, std::vector<std::pair<Series, Time>>& totals) {
        const bool has_total = source.curves.contains({Metric::TreeFootprint});
        span_ = *source.span();
        std::set<Time> turns;
        for (const auto& [key, readings] : source.curves) {
            std::ranges::transform(std::span(readings).first(source.curves.size() > 1 ? readings.size() : 0),
                                   std::inserter(turns, turns.end()), &Reading::time);
        }
        for (const auto& [key, readings] : source.curves) {
            const Family family = info_of(key.metric).family;
            const Time end = end_of(readings, turns);
            if (key.metric == (has_total ? Metric::TreeFootprint : Metric::Rss)) {
                const Time reach = std::max(end - Time{1}, readings.back().time);
                const bool is_last = reach >= (has_rival(source) ? imported_.run.duration : span_.to);
                totals.emplace_back(series_of(readings), is_last ? Time::max() : end);
            }
            if (family == Family::Tree) {
                continue;
            }
            Subject subject{.gpu = key.gpu};
            if (family != Family::Gpu) {
                Image& image = image_of(source, key.who);
                subject.image = image.id;
                extend_life(image, source, readings.front().time,
                            has_total && key.who != Who{} ? readings.back().time : end);
                if (key.metric == Metric::Rss) {
                    image.peak_rss = Bytes{std::ranges::max(readings, {}, &Reading::value).value};
                }
            }
            for (const auto& [time, value] : readings) {
                put(key.metric, subject, time, value);
            }
        }
    }

    bool has_rival(const Source& source) const {
        return std::ranges::any_of(imported_.sources,
                                   [&](const Source& other) { return &other != &source && other.has_host_memory(); });
    }

    /// Gives each stack's domain.
    std::vector<Domain> write_code() {
        std::vector<const Frame*> frames(imported_.code.frames().size() + 1);
        for (const auto& [frame, id] : imported_.code.frames()) {
            frames[index_of(id)] = &frame;
        }
        std::vector<FrameId> stored(frames.size());
        std::vector<Domain> domains(imported_.code.stacks().size() + 1);
        stacks_.resize(domains.size());
        for (const auto& [stack, id] : imported_.code.stacks()) {
            std::vector<FrameId> path;
            for (const FrameId frame : stack.frames) {
                FrameId& known = stored[index_of(frame)];
                known = known ? known : writer_.stacks().add_frame(*frames[index_of(frame)]);
                path.push_back(known);
            }
            stacks_[index_of(id)] = writer_.stacks().add_stack(
                path, stack.domain, stack.gpu ? "cuda:" + std::to_string(stack.gpu.value - 1) : "", stack.gpu);
            domains[index_of(id)] = stack.domain;
        }
        return domains;
    }

    void add_states(const Source& source, const Series& footprint) {
        if (source.states.empty()) {
            return;
        }
        const std::vector<Domain> domains = write_code();
        Image& image = images_.size() == 1 ? images_.front() : image_of(source, {});
        image.probed = true;
        image.started = Time{};
        image.ended = source.sees_exit ? std::optional(imported_.run.duration) : std::nullopt;
        const bool on_host = source.gpus.empty();
        for (GpuError error : source.errors) {
            error.image = image.id;
            error.stack = stacks_[index_of(error.stack)];
            std::ranges::for_each(error.map,
                                  [&](GpuExtent& extent) { extent.stack = stacks_[index_of(extent.stack)]; });
            writer_.put_gpu_error(error);
        }
        std::span<const Holding> before;
        Time time = Time::min();
        for (const HeapState& state : source.states) {
            time = std::max(state.time, time + Time{1});
            Snapshot snapshot{.time = time, .on_gpus = !on_host};
            PerCategory<std::int64_t> parts;
            std::int64_t total = 0;
            for (const auto& [stack, bytes, blocks] : std::exchange(before, state.live)) {
                snapshot.changes.push_back({image.id, stacks_[index_of(stack)], {-bytes, -blocks}});
            }
            for (const auto& [stack, bytes, blocks] : state.live) {
                snapshot.changes.push_back({image.id, stacks_[index_of(stack)], {bytes, blocks}});
                parts[category_of(domains[index_of(stack)])] += bytes;
                total += bytes;
            }
            for (const auto& [stack, bytes, blocks] : state.allocated) {
                snapshot.changes.push_back({image.id, stacks_[index_of(stack)], {}, {bytes, blocks}});
            }
            writer_.add_snapshot(snapshot);
            put(Metric::TreeTracked, {}, time, total);
            put(Metric::Tracked, {image.id}, time, total);
            if (on_host && footprint.empty()) {
                put(Metric::TreeFootprint, {}, time, total);
            } else if (const auto whole = value_at(footprint, time); whole && on_host && !source.has_host_memory()) {
                put(Metric::Footprint, {}, time, *whole);
                put(Metric::PythonObjects, {}, time, parts[Category::PythonObjects]);
                put(Metric::NativeHeap, {}, time, parts[Category::NativeHeap]);
                put(Metric::Unexplained, {}, time, *whole - total);
            }
        }
    }

    /// Metrics of one family and moment share a row.
    void write_samples() {
        for (auto& [key, values] : values_) {
            std::ranges::stable_sort(values, {}, &Value::time);
            for (auto value = values.begin(); value != values.end();) {
                Sample sample{key.first, key.second, value->time};
                for (; value != values.end() && value->time == sample.time; ++value) {
                    sample.set(value->metric, value->amount);
                }
                writer_.add_sample(sample);
            }
        }
    }

    /// Processes are chosen by pid, so all but a first one need one, and one of their own.
    void write_images() {
        std::set<Pid> taken;
        std::ranges::transform(images_, std::inserter(taken, taken.end()), &Image::pid);
        std::set<Pid> given;
        Pid next{1};
        for (Image& image : images_) {
            const bool is_root = &image == &images_.front() && (images_.size() == 1 || images_[1].parent);
            if (!given.insert(image.pid).second || (!image.pid && !is_root)) {
                while (!taken.insert(next).second) {
                    ++next.value;
                }
                image.pid = next;
                writer_.put_notice("pids", "The files give no pid for some processes, so those are numbered from 1.");
            }
            writer_.put_image(image);
        }
    }

    const Imported& imported_;
    store::CaptureWriter writer_;
    std::vector<Image> images_;
    std::map<std::pair<const Source*, Who>, std::size_t> places_;
    std::map<std::pair<Family, Subject>, std::vector<Value>> values_;
    /// Indexed by the ids of the import's own.
    std::vector<StackId> stacks_;
    /// Of the source whose curves are being added.
    TimeRange span_;
};

}  // namespace

void write_capture(const Imported& imported, const std::filesystem::path& capture, const std::stop_token& stop) {
    ImportWriter(imported, capture, stop).write();
}

}  // namespace memtide::exchange
