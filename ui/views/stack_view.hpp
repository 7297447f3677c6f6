#pragma once

#include "ui/session.hpp"
#include "ui/views/list_view.hpp"

namespace memtide::ui {

/// The merged stack of the chosen site. Choosing a frame shows its source.
class StackView : public ListView {
public:
    explicit StackView(Session& session);
};

}  // namespace memtide::ui
