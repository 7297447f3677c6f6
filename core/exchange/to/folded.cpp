#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/queries/describe.hpp"
#include "analysis/queries/tally.hpp"
#include "exchange/to/writers.hpp"
#include "model/text.hpp"

namespace memtide::exchange {
namespace {

/// The format has no escapes. A name always ends in a bracket, since digits there would be read as a second count.
std::string folded_name(const Frame& frame) {
    const std::string place = analysis::short_place(frame);
    std::string name =
        printable(frame.function.empty() ? "[" + place + "]" : fmt::format("{} ({})", frame.function, place));
    std::ranges::replace(name, ';', ',');
    return name;
}

}  // namespace

std::string to_folded(const store::CaptureReader& capture, const analysis::ReportRequest& request) {
    const analysis::Report report = report_with_sites(capture, request);
    const analysis::StackTallies all = tally_stacks(analysis::Scope(capture, request.pids), report.query);
    std::vector<std::string> names;
    std::ranges::transform(capture.frames(), std::back_inserter(names), folded_name);
    std::map<std::string, std::int64_t> lines;
    capture.for_each_path([&](StackId stack, std::span<const FrameId> path) {
        if (const Bytes bytes = all.tallies[index_of(stack)].by(request.sort_by.value_or(analysis::SortBy::Live));
            bytes != Bytes{}) {
            std::string line;
            for (const FrameId frame : path | std::views::reverse) {
                line += (line.empty() ? "" : ";") + names[index_of(frame)];
            }
            lines[line] += bytes.count;
        }
    });
    std::string text;
    for (const auto& [line, bytes] : lines) {
        text += bytes > 0 ? fmt::format("{} {}\n", line, bytes) : "";
    }
    return text;
}

}  // namespace memtide::exchange
