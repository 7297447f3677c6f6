#pragma once

#include <QWidget>

#include "ui/session.hpp"

namespace memtide::ui {

/// The findings, and the evidence and next step of the chosen one. Choosing one selects what it is about.
class FindingsView : public QWidget {
public:
    explicit FindingsView(Session& session);
};

}  // namespace memtide::ui
