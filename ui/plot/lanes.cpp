#include "ui/plot/lanes.hpp"

#include "model/quantities.hpp"
#include "ui/text.hpp"

namespace memtide::ui {

using analysis::LaneKind;

QString title_of(LaneKind kind) {
    return std::array{"Memory", "Shared memory", "GPU memory", "GPU utilisation", "Swap", "Threads", "Descriptors"}.at(
        static_cast<std::size_t>(kind));
}

Unit unit_of(LaneKind kind) {
    return kind == LaneKind::GpuBusy                                    ? Unit::Percent
           : kind == LaneKind::Threads || kind == LaneKind::Descriptors ? Unit::Count
                                                                        : Unit::Bytes;
}

PlotLane styled(const analysis::Lane& lane, const std::function<std::function<void()>(const analysis::Band&)>& choose) {
    PlotLane shown{.title = lane.kind == LaneKind::Memory ? "" : title_of(lane.kind),
                   .unit = unit_of(lane.kind),
                   .limit = lane.limit};
    if (lane.is_of_gpus && !lane.gpu.id) {
        shown.title = "All GPUs";
    } else if (lane.is_of_gpus || lane.kind == LaneKind::Gpu || lane.kind == LaneKind::GpuBusy) {
        const QString device =
            ": " + plain(lane.gpu.name).left(32) + (lane.gpu.total ? ", " + plain(format_bytes(*lane.gpu.total)) : "");
        shown.title =
            QString("GPU %1").arg(lane.gpu.id.value - 1) + (lane.kind == LaneKind::GpuBusy ? " utilisation" : device);
    }
    for (const analysis::Band& band : lane.bands) {
        CurveStyle style{"other", "all the rest", rest_colour(), true};
        if (band.category) {
            style = style_of(*band.category);
        } else if (!band.pids.empty()) {
            style = {plain(band.name), "these processes' footprint", series_colour(shown.traces.size()), true};
        } else if (band.site) {
            style = {plain(band.name), "what is live of what this line has made",
                     series_colour(lane.bands.size() - 1 - shown.traces.size()), true};
        } else if (!band.name.empty()) {
            style = {plain(band.name), "what importing modules has made", tinted(muted_text(), 0.45), true};
        }
        shown.traces.push_back({band.points, style, true, choose(band)});
    }
    for (const analysis::Curve& curve : lane.curves) {
        CurveStyle style = style_of(curve.kind);
        style.filled = style.filled && lane.bands.empty();
        shown.traces.push_back({curve.points, style});
    }
    return shown;
}

}  // namespace memtide::ui
