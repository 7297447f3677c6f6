#pragma once

#include <QColor>
#include <QString>

#include "analysis/queries/timeline.hpp"
#include "wording/diagnosis.hpp"

namespace memtide::ui {

enum class Theme { System, Light, Dark };

/// Every widget gets a PaletteChange event.
void apply_theme(Theme theme);

/// Beside the ordinary size of type there are only these two.
constexpr double medium_type = 1.2;
constexpr double large_type = 1.6;

struct CurveStyle {
    QString name;
    QString explanation;
    QColor colour;
    bool filled = false;
    bool dashed = false;
};

// The colours come from the palettes of Okabe and Ito and of Paul Tol, which colour-blind readers can tell apart.
// Some follow the theme, so none is kept across a change of it.

CurveStyle style_of(analysis::CurveKind kind);
CurveStyle style_of(Category category);
/// For processes and sites, which keep clear of the categories' colours.
QColor series_colour(std::size_t index);
QColor rest_colour();
QColor own_code_colour();
QColor before_colour();
QColor after_colour();
QColor limit_colour();
QColor growth_colour(double growth);
/// Blue is for this alone.
QColor selection_colour();
QColor hairline_colour();
/// White text is legible on it.
QColor colour_of(wording::Headline::Tone tone);
QColor muted_text();
bool is_dark();
/// The typeface of code.
QString fixed_family();

QColor with_alpha(QColor colour, int alpha);
/// From the colour of the paper, at 0, to the colour itself. Ordinary text is legible on it up to about 0.55.
QColor tinted(const QColor& colour, double strength);

}  // namespace memtide::ui
