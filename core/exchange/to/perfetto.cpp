#include <nlohmann/json.hpp>

#include "analysis/queries/describe.hpp"
#include "analysis/queries/history.hpp"
#include "exchange/to/writers.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

using Json = nlohmann::ordered_json;

/// No process of Linux has it.
constexpr Pid whole_job{5'000'000};

class Trace {
public:
    explicit Trace(TimeRange range) : range_(range) {}

    void name_process(Pid pid, const std::string& name) {
        add({{"ph", "M"}, {"name", "process_name"}, {"pid", pid.value}, {"args", {{"name", printable(name)}}}});
    }

    /// A track of its own for each, since viewers stack the keys of one counter.
    void add_counter(Pid pid, const std::string& name, const Series& series, const char* unit = "bytes") {
        const auto add_value = [&](Time time, std::int64_t value) {
            add({{"ph", "C"},
                 {"name", printable(name)},
                 {"pid", pid.value},
                 {"ts", time.count()},
                 {"args", {{unit, value}}}});
        };
        if (analysis::highest_point(series).value_or(Point{}).max == 0) {
            return;
        }
        std::optional<std::int64_t> last;
        for (const Point& point : analysis::points_in(series, range_)) {
            if (point.max > std::max(point.value, last.value_or(0)) && point.time > Time{}) {
                add_value(point.time - Time{1}, point.max);
                last = point.max;
            }
            if (std::exchange(last, point.value) != point.value || &point == &series.back()) {
                add_value(point.time, point.value);
            }
        }
    }

    /// Phases of several threads need not nest, so they are asynchronous events.
    void add_mark(const Mark& mark) {
        Json event{{"ph", "I"},
                   {"name", printable(mark.label.empty() ? std::string(name_of(mark.kind)) : mark.label)},
                   {"cat", name_of(mark.kind)},
                   {"pid", whole_job.value},
                   {"tid", whole_job.value},
                   {"ts", mark.time.count()}};
        if (mark.kind == MarkKind::PhaseStart || mark.kind == MarkKind::PhaseEnd) {
            event.update({{"ph", mark.kind == MarkKind::PhaseStart ? "b" : "e"},
                          {"cat", "phase"},
                          {"id", phases_.try_emplace(mark.label, phases_.size() + 1).first->second}});
        } else {
            event["s"] = "p";
        }
        if (mark.time >= range_.from && mark.time <= range_.to) {
            add(event);
        }
    }

    std::string text() const { return "{\"traceEvents\":[\n" + events_ + "\n]}\n"; }

private:
    void add(const Json& event) {
        events_ += (events_.empty() ? "" : ",\n") + event.dump(-1, ' ', true, Json::error_handler_t::replace);
    }

    TimeRange range_;
    std::string events_;
    std::map<std::string, std::size_t> phases_;
};

void add_job(Trace& trace, const analysis::Scope& scope, const analysis::Report& report, TimeRange range) {
    trace.name_process(whole_job, scope.whole_tree() ? "whole job" : "chosen processes");
    trace.add_counter(whole_job, "footprint", scope.footprint(range, exported_points));
    for (const Category category : categories_of(scope.device())) {
        trace.add_counter(whole_job, "ledger: " + std::string(name_of(category)),
                          scope.ledger(metric_of(category), range, exported_points));
    }
    std::vector<std::vector<StackId>> groups;
    std::ranges::transform(report.table.sites, std::back_inserter(groups), &analysis::Site::stacks);
    std::size_t place = 0;
    for (const Series& history : groups.empty() ? std::vector<Series>{} : live_histories(scope, groups, range)) {
        const Frame& site = report.table.sites[place++].place;
        trace.add_counter(whole_job, "site " + std::to_string(place) + ": " + analysis::short_name(site), history);
    }
    for (const Gpu& gpu : scope.capture().gpus()) {
        const std::string name = "GPU " + std::to_string(gpu.id.value - 1);
        trace.add_counter(whole_job, name + " whole device",
                          scope.capture().series(Metric::GpuUsed, {.gpu = gpu.id}, range, exported_points));
        trace.add_counter(whole_job, name + " job",
                          scope.gpu_use(Metric::GpuProcessFootprint, range, exported_points, gpu.id));
        trace.add_counter(whole_job, name + " allocated",
                          scope.gpu_use(Metric::GpuProcessAllocated, range, exported_points, gpu.id));
    }
    Series steps;
    for (const Step& step : analysis::steps_of(scope.capture())) {
        steps.push_back({step.time, step.count, step.count, step.count});
    }
    trace.add_counter(whole_job, "steps", steps, "count");
}

}  // namespace

std::string to_perfetto(const store::CaptureReader& capture, const analysis::ReportRequest& request) {
    const analysis::Report report = analysis::make_report(capture, request);
    const analysis::Scope scope(capture, request.pids);
    const TimeRange range = given_range(scope, request);
    Trace trace(range);
    add_job(trace, scope, report, range);
    for (const analysis::Process& process : report.processes) {
        trace.name_process(process.pid, analysis::label_of(report.processes, process));
    }
    for (const Image& image : scope.images()) {
        // Each query passes over the rows of all processes, so it is kept to this one's life.
        const TimeRange life{std::max(range.from, image.started), std::min(range.to, image.ended.value_or(range.to))};
        for (const Metric metric : {Metric::Rss, Metric::Pss, Metric::Tracked, Metric::Swap}) {
            trace.add_counter(
                image.pid, std::string(info_of(metric).name),
                life.from <= life.to ? capture.series(metric, {image.id}, life, exported_points) : Series{});
        }
    }
    const std::vector<Mark> marks = capture.marks();
    for (const Mark& mark : marks) {
        trace.add_mark(mark);
    }
    const analysis::Phases phases = analysis::phases_in(capture, marks, analysis::Loops(capture));
    for (const analysis::Period& phase : phases.were_given ? std::vector<analysis::Period>{} : phases.periods) {
        trace.add_mark({phase.range.from, MarkKind::PhaseStart, phase.name});
        trace.add_mark({phase.range.to, MarkKind::PhaseEnd, phase.name});
    }
    return trace.text();
}

}  // namespace memtide::exchange
