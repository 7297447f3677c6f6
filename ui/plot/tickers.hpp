#pragma once

#include <qcustomplot.h>

#include "ui/plot/scene.hpp"

namespace memtide::ui {

/// A low lane has no room to label its zero.
QSharedPointer<QCPAxisTicker> make_value_ticker(Unit unit, int height);
/// `axis` must outlive it.
QSharedPointer<QCPAxisTicker> make_time_ticker(const TimeAxis& axis, int width);

}  // namespace memtide::ui
