#pragma once

#include "ui/state/chosen_code.hpp"
#include "ui/widgets/regions.hpp"

namespace memtide::ui {

/// `notes` beneath its `tools`, above the source, the stack and the blocks of the chosen code.
Region make_inspector_region(QBoxLayout* tools, QWidget* notes, ChosenCode& code);

/// Brings the source to the front.
void show_source_in(QWidget& inspector);

}  // namespace memtide::ui
