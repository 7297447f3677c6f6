#include <fmt/format.h>

#include <set>

#include "exchange/to/writers.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

std::string cell(std::string_view text) {
    std::string quoted = text.empty() ? "" : "\"";
    for (const char letter : inert_cell(printable(trim(text)))) {
        quoted.append(letter == '"' ? 2 : 1, letter);
    }
    return text.empty() ? quoted : quoted + '"';
}

std::string cell(std::int64_t number, bool known = true) {
    return known ? std::to_string(number) : "";
}

std::string row(std::initializer_list<std::string> cells) {
    return fmt::format("{}\r\n", fmt::join(cells, ","));
}

}  // namespace

std::string to_sites_csv(const store::CaptureReader& capture, const analysis::ReportRequest& request) {
    const analysis::Report report = report_with_sites(capture, request);
    const bool blocks = report.knows_blocks();
    const bool allocated = report.knows_allocated();
    std::string csv =
        "file,line,function,library,domain,bytes,growth_bytes,error_bytes,blocks,at_peak_bytes,allocated_bytes,"
        "source\r\n";
    for (const analysis::Site& site : report.table.sites) {
        const analysis::SiteSizes& sizes = site.sizes;
        csv += row({cell(site.place.file), cell(site.place.line, site.place.line > 0), cell(site.place.function),
                    cell(site.place.library), std::string(name_of(site.domain)), cell(sizes.live.count),
                    cell(sizes.growth.count), cell(sizes.error.count), cell(sizes.blocks, blocks),
                    cell(sizes.at_peak.count), cell(sizes.allocated.count, allocated), cell(site.source.value_or(""))});
    }
    return csv;
}

std::string to_timeline_csv(const store::CaptureReader& capture, const analysis::ReportRequest& request) {
    const analysis::Scope scope(capture, request.pids);
    const TimeRange range = given_range(scope, request);
    std::vector<std::pair<std::string, Series>> columns{{"footprint", scope.footprint(range, exported_points)}};
    Series highest = columns.front().second;
    std::ranges::for_each(highest, [](Point& point) { point.value = point.max; });
    columns.emplace_back("footprint_max", std::move(highest));
    columns.emplace_back("tracked", scope.tracked());
    for (const Category category : categories_of(scope.device())) {
        columns.emplace_back(name_of(category), scope.ledger(metric_of(category), range, exported_points));
    }
    const std::size_t first_gpu = columns.size();
    for (const Gpu& gpu : capture.gpus()) {
        const std::string name = fmt::format("gpu{}_", gpu.id.value - 1);
        columns.emplace_back(name + "device", capture.series(Metric::GpuUsed, {.gpu = gpu.id}, range, exported_points));
        columns.emplace_back(name + "job", scope.gpu_use(Metric::GpuProcessFootprint, range, exported_points, gpu.id));
        columns.emplace_back(name + "allocated",
                             scope.gpu_use(Metric::GpuProcessAllocated, range, exported_points, gpu.id));
    }
    // A row for each reading of the footprint, and where there are none, of a GPU.
    const Series& footprint = columns.front().second;
    std::set<Time> times;
    std::ranges::transform(analysis::points_in(footprint, range), std::inserter(times, times.end()), &Point::time);
    for (const auto& [name, series] : std::span(columns).subspan(first_gpu)) {
        for (const Point& point : analysis::points_in(series, range)) {
            if (footprint.empty() || point.time < footprint.front().time || point.time > footprint.back().time) {
                times.insert(point.time);
            }
        }
    }
    std::erase_if(columns, [](const auto& column) { return column.second.empty(); });
    std::string csv = "time_s";
    for (const auto& [name, series] : columns) {
        csv += "," + name + "_bytes";
    }
    for (const Time time : times) {
        csv += fmt::format("\r\n{:.6f}", to_seconds(time));
        for (const auto& [name, series] : columns) {
            const auto point = analysis::point_at(series, time);
            csv += "," + cell(point.value_or(Point{}).value, point.has_value());
        }
    }
    return csv + "\r\n";
}

}  // namespace memtide::exchange
