#pragma once

#include <QColor>
#include <QString>
#include <string_view>

#include "analysis/timeline.hpp"

class QPalette;

namespace memtide::ui {

struct CurveStyle {
    QString name;
    QString explanation;
    QColor colour;
    bool filled = false;
};

/// The colours come from Okabe and Ito's palette, which colour-blind readers can tell apart.
CurveStyle style_of(analysis::CurveKind kind, bool whole_tree, const QPalette& palette);
CurveStyle style_of(Category category);
QColor limit_colour();
QColor growth_colour(Bytes growth);
QColor selection_colour();
QColor muted_text(const QPalette& palette);
QColor with_alpha(QColor colour, int alpha);

/// Text from a capture, fit for a label or a cell.
QString plain(std::string_view text);
/// Qt takes any tooltip that looks like HTML for HTML, so tooltips are escaped.
QString tooltip(const QString& text);

}  // namespace memtide::ui
