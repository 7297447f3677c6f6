#pragma once

#include <QAbstractButton>

namespace memtide::ui {

/// One part of a selection. A click removes it.
class Chip : public QAbstractButton {
public:
    /// `default_help` explains it while it shows a default, which cannot be removed.
    explicit Chip(const QString& name, QString default_help = {});

    /// With no text it is hidden.
    void show_text(const QString& text, bool removable = true);
    QString shown() const { return shown_; }
    QSize sizeHint() const override;

private:
    void paintEvent(QPaintEvent* event) override;

    QString default_help_;
    QString shown_;
};

}  // namespace memtide::ui
