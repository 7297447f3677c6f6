#pragma once

#include "ui/session.hpp"
#include "ui/views/list_view.hpp"

namespace memtide::ui {

/// Choosing a process narrows the timeline and the sites to it.
class ProcessView : public ListView {
public:
    explicit ProcessView(Session& session);
};

}  // namespace memtide::ui
