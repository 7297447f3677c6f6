#pragma once

#include "ui/session.hpp"
#include "ui/views/list_view.hpp"

namespace memtide::ui {

/// The selection's footprint by category.
class LedgerView : public ListView {
public:
    explicit LedgerView(Session& session);
};

}  // namespace memtide::ui
