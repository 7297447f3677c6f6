#pragma once

#include <QFrame>

#include "ui/session.hpp"

namespace memtide::ui {

/// The verdict, or the first finding, and the notices that limit it.
class Banner : public QFrame {
public:
    explicit Banner(Session& session);
};

}  // namespace memtide::ui
