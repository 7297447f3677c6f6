#pragma once

#include <QWidget>

#include "ui/state/session.hpp"

namespace memtide::ui {

/// Adds it to the suppressions, which `report` and `compare` read too.
void hide_everywhere(QWidget& parent, Session& session, const analysis::Suppression& rule);

/// Lists the suppressions, to take some back.
void open_hidden_sites(QWidget& parent, Session& session);

}  // namespace memtide::ui
