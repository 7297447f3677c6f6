#pragma once

#include "ui/state/session.hpp"
#include "ui/widgets/regions.hpp"

// Each view follows the session, which must outlive it, and reads nothing while it is hidden.

namespace memtide::ui {

class Banner;

/// `show_line` follows a click on the button that leads to the culprit's line.
Banner* make_banner(Session& session, const std::function<void()>& show_line);
Region make_inspector(Session& session);

/// The device, and a chip for each part of the selection.
QWidget* make_chips(Session& session);
/// The text filter, the measure and the grouping.
QWidget* make_table_tools(Session& session);

QWidget* make_sites_view(Session& session);
QWidget* make_variables_view(Session& session);
/// The next three, with a choice among them.
QWidget* make_calls_view(Session& session);
QWidget* make_flame_view(Session& session);
QWidget* make_tree_view(Session& session);
QWidget* make_neighbours_view(Session& session);
QWidget* make_periods_view(Session& session);
QWidget* make_ledger_view(Session& session);
QWidget* make_segments_view(Session& session);
QWidget* make_output_view(Session& session);
QWidget* make_gpu_map_view(Session& session);

/// Why a view of stacks is empty although its answer has come.
QString why_no_calls(const Session& session);

/// The line that keeps a finding's memory, or else the one that made it. Null if it has neither.
const Frame* line_to_change(const analysis::Finding& finding);
void go_to_line(Session& session, const analysis::Finding& finding);
void go_to_site(Session& session, const analysis::Finding& finding);

}  // namespace memtide::ui
