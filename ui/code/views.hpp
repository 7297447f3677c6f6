#pragma once

#include <QWidget>

#include "ui/state/chosen_code.hpp"

// The lower half of the inspector. Each view follows the chosen code, which must outlive it.

namespace memtide::ui {

QWidget* make_source_view(ChosenCode& code);
QWidget* make_stack_view(ChosenCode& code);
QWidget* make_blocks_view(ChosenCode& code);

}  // namespace memtide::ui
