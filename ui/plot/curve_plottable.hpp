#pragma once

#include <qcustomplot.h>

#include "ui/theme.hpp"

namespace memtide::ui {

/// Draws one pixel column at a time, so the cost follows the width and not the data. A filled QCPGraph of a few
/// thousand noisy points takes tens of milliseconds.
class CurvePlottable : public QCPAbstractPlottable {
public:
    using QCPAbstractPlottable::QCPAbstractPlottable;

    /// They belong to the scene.
    std::span<const Point> points;
    CurveStyle style;
    /// Makes it a band: `points` are then its thickness, and this, at the same times, its lower edge.
    std::vector<std::int64_t> base;

    bool is_band() const { return !base.empty(); }

    double selectTest(const QPointF& /*position*/, bool /*only_selectable*/, QVariant* /*details*/) const override {
        return -1;
    }
    // The lane sets both ranges itself.
    QCPRange getKeyRange(bool& found, QCP::SignDomain /*signs*/) const override {
        found = false;
        return {};
    }
    QCPRange getValueRange(bool& found, QCP::SignDomain signs, const QCPRange& /*keys*/) const override {
        return getKeyRange(found, signs);
    }

private:
    void drawLegendIcon(QCPPainter* /*painter*/, const QRectF& /*box*/) const override {}

    void draw(QCPPainter* painter) override;
    void draw_band(QCPPainter& painter) const;
    /// At most three corners for each pixel column: its highest, lowest and last value.
    QPolygonF outline() const;
    void fill_under(QCPPainter& painter, const QPolygonF& line) const;
};

}  // namespace memtide::ui
