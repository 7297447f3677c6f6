#pragma once

#include "analysis/queries/outline.hpp"
#include "ui/plot/time_plot.hpp"

namespace memtide::ui {

/// Epochs and phases as rows of boxes above a plot, on its axis. A click or an arrow key chooses one.
class PeriodStrip : public QWidget {
    Q_OBJECT

public:
    explicit PeriodStrip(TimePlot& plot);

    /// With none of either it is hidden.
    void show_periods(const std::vector<analysis::Period>& epochs, const std::vector<analysis::Period>& phases);
    void mark_selected(const std::optional<analysis::Period>& period);
    /// The others in the selected one's row, in order.
    std::vector<analysis::Period> peers() const;
    /// Empty if there is none of that name.
    QRect box_of(const std::string& name) const;

signals:
    void chosen(const analysis::Period& period);

private:
    struct Line {
        QString title;
        std::vector<analysis::Period> periods;
    };

    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool event(QEvent* event) override;

    int line_height() const { return fontMetrics().height() + 2; }
    QRect box_of(const analysis::Period& period, std::size_t line) const;
    const analysis::Period* period_at(QPoint position) const;
    bool is_selected(const analysis::Period& period) const;
    /// That of the selected period, or else the first.
    std::size_t current_line() const;

    TimePlot& plot_;
    std::vector<Line> lines_;
    std::optional<analysis::Period> selected_;
};

}  // namespace memtide::ui
