#include "analysis/remarks.hpp"

#include <algorithm>

#include "analysis/detectors/detectors.hpp"
#include "analysis/queries/gpu_errors.hpp"

namespace memtide::analysis {
namespace {

void remark_on_swap(const Scope& scope, std::vector<Remark>& remarks) {
    const TimeRange life = scope.lifetime();
    const Series swap = scope.whole_tree() ? scope.capture().series(Metric::TreeSwap, {}, life, 1000)
                                           : scope.process_series(Metric::Swap, life, 1000);
    if (const auto first = std::ranges::find_if(swap, [](const Point& point) { return point.max >= mib; });
        first != swap.end()) {
        remarks.emplace_back(Swapping{first->time, {highest_point(swap)->max}});
    }
}

std::optional<Limit> limit_that_refused(const store::CaptureReader& capture, const Request& request) {
    for (const ProcessLimit& each : process_limits) {
        // The last reading is a moment older than the request.
        if (const auto limit = each.at(capture, request.image, request.time);
            limit && limit->room < request.size.count + limit->size / 10) {
            return limit;
        }
    }
    return std::nullopt;
}

void remark_on_refusal(const DetectorContext& context, const Findings& findings, std::vector<Remark>& remarks) {
    const Scope& scope = context.scope();
    const std::vector<Request> requests = scope.capture().requests();
    const auto refused = std::ranges::find_if(requests, [&](const Request& request) {
        return request.refused && std::ranges::count(scope.images(), request.image, &Image::id) > 0;
    });
    // Runtimes ask for more than they expect to get, so a refusal only matters in a job that went on to fail.
    if (refused != requests.end() && scope.run().exit.code != 0 &&
        std::ranges::count(findings, FindingKind::OomKill, &Finding::kind) == 0) {
        remarks.emplace_back(
            RefusedRequest{{*refused, context.site_of(refused->stack)}, limit_that_refused(scope.capture(), *refused)});
    }
}

void remark_on_segments(const Scope& scope, std::vector<Remark>& remarks) {
    const std::vector<SegmentRow> left = segments_left_behind(scope);
    Bytes size;
    for (const SegmentRow& row : left) {
        size += row.segment.size;
    }
    if (size.count >= mib) {
        remarks.emplace_back(SegmentsLeftBehind{left.front().segment.name, left.size(), size});
    }
}

void remark_on_tracemalloc(const DetectorContext& context, std::vector<Remark>& remarks) {
    const Series unseen = context.beyond_tracemalloc();
    const Series whole = context.ledger({Metric::Footprint});
    if (unseen.empty() || whole.empty() || unseen.back().value <= 0 || whole.back().value <= 0) {
        return;
    }
    const std::int64_t growth = whole.back().value - whole.front().value;
    remarks.emplace_back(UnseenByTracemalloc{
        {whole.front().time, whole.back().time},
        {unseen.back().value},
        {whole.back().value},
        {std::clamp<std::int64_t>(unseen.back().value - unseen.front().value, 0, std::max<std::int64_t>(growth, 0))},
        {growth}});
}

void remark_on_events(const Scope& scope, std::vector<Remark>& remarks) {
    const store::CaptureReader& capture = scope.capture();
    const std::vector<Mark> marks = capture.marks();
    for (const MarkKind kind : {MarkKind::OutOfMemory, MarkKind::Restart, MarkKind::LargeAllocation}) {
        if (const auto last = std::ranges::find(marks.rbegin(), marks.rend(), kind, &Mark::kind);
            last != marks.rend()) {
            remarks.emplace_back(LoggedEvents{std::ranges::count(marks, kind, &Mark::kind), *last,
                                              kind == MarkKind::OutOfMemory && scope.whole_tree() &&
                                                  !capture.gpu_errors().empty() && !fatal_gpu_error(scope)});
        }
    }
}

}  // namespace

std::vector<Remark> remarks_on(const DetectorContext& context, const Findings& findings) {
    std::vector<Remark> remarks;
    remark_on_swap(context.scope(), remarks);
    remark_on_refusal(context, findings, remarks);
    remark_on_segments(context.scope(), remarks);
    remark_on_tracemalloc(context, remarks);
    remark_on_events(context.scope(), remarks);
    return remarks;
}

}  // namespace memtide::analysis
