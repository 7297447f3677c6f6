#pragma once

#include <QWidget>

#include "ui/state/tasks.hpp"

namespace memtide::ui {

/// Appears when work takes long enough to notice, says what it is, and offers to cancel it.
class ProgressBar : public QWidget {
public:
    explicit ProgressBar(Tasks& tasks);
};

}  // namespace memtide::ui
