#pragma once

#include <QString>

#include "analysis/queries/call_tree.hpp"

namespace memtide::ui {

/// "main  train.py:18", or the name of a folded library.
QString title_of(const analysis::CallLabel& label);
/// With the whole path, for a tooltip and for telling it from its siblings.
QString details_of(const analysis::CallLabel& label);
QString function_of(const Frame& frame);

/// "Growth", "Live", "At peak" or "Allocated"
QString title_of(analysis::SortBy measure);
/// Growth has a sign.
QString format_measure(Bytes bytes, analysis::SortBy measure);

}  // namespace memtide::ui
