#pragma once

#include <QWidget>

#include "ui/state/run_pair.hpp"

namespace memtide::ui {

QWidget* make_ledger_changes(RunPair& pair);
QWidget* make_site_changes(RunPair& pair);
QWidget* make_flame_changes(RunPair& pair);
QWidget* make_variable_changes(RunPair& pair);
QWidget* make_period_changes(RunPair& pair);

}  // namespace memtide::ui
