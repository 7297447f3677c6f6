#pragma once

#include <QWidget>

#include "ui/state/session.hpp"

// Each view follows the session, which must outlive it, and reads nothing while it is hidden.

namespace memtide::ui {

QWidget* make_banner(Session& session, const std::function<void()>& show_findings);
QWidget* make_findings_view(Session& session);
QWidget* make_process_view(Session& session);
QWidget* make_ledger_view(Session& session);

/// The chips, the text filter, the measure and the grouping.
QWidget* make_selection_bar(Session& session);
QWidget* make_sites_view(Session& session);
QWidget* make_flame_view(Session& session);
QWidget* make_tree_view(Session& session);
QWidget* make_neighbours_view(Session& session);
QWidget* make_blocks_view(Session& session);
QWidget* make_segments_view(Session& session);
QWidget* make_holders_view(Session& session);
QWidget* make_peak_view(Session& session);
QWidget* make_output_view(Session& session);

QWidget* make_stack_view(Session& session);
QWidget* make_source_view(Session& session);

/// Why a view of stacks is empty although its answer has come.
QString why_no_calls(const Session& session);

}  // namespace memtide::ui
