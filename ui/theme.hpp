#pragma once

#include <QColor>
#include <QString>

#include "analysis/queries/timeline.hpp"

namespace memtide::ui {

enum class Theme { System, Light, Dark };

/// Every widget gets a PaletteChange event.
void apply_theme(Theme theme);

struct CurveStyle {
    QString name;
    QString explanation;
    QColor colour;
    bool filled = false;
};

// The colours come from the palettes of Okabe and Ito and of Paul Tol, which colour-blind readers can tell apart.
// Some follow the theme, so none is kept across a change of it.

CurveStyle style_of(analysis::CurveKind kind, bool whole_tree = true);
CurveStyle style_of(Category category);
/// For processes and sites, which keep clear of the categories' colours.
QColor series_colour(std::size_t index);
QColor rest_colour();
QColor own_code_colour();
QColor before_colour();
QColor after_colour();
QColor limit_colour();
QColor growth_colour(double growth);
QColor selection_colour();
QColor muted_text();
bool is_dark();

QColor with_alpha(QColor colour, int alpha);
/// From the colour of the paper, at 0, to the colour itself. Ordinary text is legible on it up to about 0.55.
QColor tinted(const QColor& colour, double strength);

}  // namespace memtide::ui
