#include "ui/plot/lanes.hpp"

#include "model/quantities.hpp"
#include "ui/text.hpp"

namespace memtide::ui {

using analysis::LaneKind;

QString title_of(LaneKind kind) {
    return std::array{"Memory",          "Chosen site", "Shared memory", "GPU memory",
                      "GPU utilisation", "Swap",        "Threads",       "Descriptors"}
        .at(static_cast<std::size_t>(kind));
}

PlotLane styled(const analysis::Lane& lane, bool whole_tree,
                const std::function<std::function<void()>(const analysis::Band&)>& choose) {
    PlotLane shown{.title = title_of(lane.kind), .limit = lane.limit};
    if (lane.is_of_gpus && !lane.gpu.id) {
        shown.title = "All GPUs";
    } else if (lane.is_of_gpus || lane.kind == LaneKind::Gpu || lane.kind == LaneKind::GpuBusy) {
        const QString device =
            ": " + plain(lane.gpu.name).left(32) + (lane.gpu.total ? ", " + plain(format_bytes(*lane.gpu.total)) : "");
        shown.title =
            QString("GPU %1").arg(lane.gpu.id.value - 1) + (lane.kind == LaneKind::GpuBusy ? " utilisation" : device);
    }
    shown.unit = lane.kind == LaneKind::GpuBusy                                         ? Unit::Percent
                 : lane.kind == LaneKind::Threads || lane.kind == LaneKind::Descriptors ? Unit::Count
                                                                                        : Unit::Bytes;
    for (const analysis::Band& band : lane.bands) {
        CurveStyle style{"Other", "all the rest", rest_colour(), true};
        if (band.category) {
            style = style_of(*band.category);
        } else if (band.pid || band.site) {
            style = {plain(band.name),
                     band.pid ? "this process's footprint" : "what is live of what this site has made",
                     series_colour(band.site.value_or(shown.traces.size())), true};
        }
        shown.traces.push_back({band.points, style, true, choose(band)});
    }
    for (const analysis::Curve& curve : lane.curves) {
        CurveStyle style = style_of(curve.kind, whole_tree);
        style.filled = style.filled && lane.bands.empty();
        shown.traces.push_back({curve.points, style});
    }
    return shown;
}

}  // namespace memtide::ui
