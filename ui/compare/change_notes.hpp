#pragma once

#include <QWidget>

#include "ui/state/run_pair.hpp"

// A comparison in words.

namespace memtide::ui {

QWidget* make_change_banner(RunPair& pair);
/// What became of each cause, the edits to the source, each run's findings, and what else differed.
QWidget* make_change_notes(RunPair& pair);

}  // namespace memtide::ui
