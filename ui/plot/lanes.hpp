#pragma once

#include "analysis/queries/timeline.hpp"
#include "ui/plot/scene.hpp"

namespace memtide::ui {

/// "GPU memory"
QString title_of(analysis::LaneKind kind);

Unit unit_of(analysis::LaneKind kind);

/// Gives a lane its names and colours. `choose` makes what a click on a band's name does.
PlotLane styled(const analysis::Lane& lane, const std::function<std::function<void()>(const analysis::Band&)>& choose);

}  // namespace memtide::ui
