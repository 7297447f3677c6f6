#pragma once

#include <QFrame>

#include "ui/session.hpp"

namespace memtide::ui {

/// The selection's answer in one sentence, and the notices that limit it.
class Banner : public QFrame {
public:
    explicit Banner(Session& session);
};

}  // namespace memtide::ui
