#pragma once

#include <QPlainTextEdit>

#include "ui/session.hpp"

namespace memtide::ui {

/// The lines around the chosen frame as they were when the job ran, with the cursor on the frame's own.
class SourceView : public QPlainTextEdit {
public:
    explicit SourceView(Session& session);

private:
    void show_excerpt(const std::optional<Excerpt>& excerpt);
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

    QString explanation_;
};

}  // namespace memtide::ui
