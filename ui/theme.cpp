#include "ui/theme.hpp"

#include <QApplication>
#include <QFontDatabase>
#include <QPainter>
#include <QPalette>
#include <QProxyStyle>
#include <QStyleOption>
#include <QToolTip>

#include "analysis/queries/describe.hpp"
#include "ui/text.hpp"

namespace memtide::ui {
namespace {

constexpr QRgb violet = 0x9A86D1;
constexpr QRgb teal = 0x5FA8A0;
constexpr QRgb olive = 0x999933;
constexpr QRgb green = 0x009E73;
constexpr QRgb orange = 0xE69F00;
constexpr QRgb vermilion = 0xD55E00;
constexpr QRgb purple = 0xCC79A7;

class Style : public QProxyStyle {
public:
    Style() : QProxyStyle("fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        if (element == PE_FrameTabBarBase) {
            return;
        }
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        // Fusion outlines it in a darker shade of the window, which cannot be seen in the dark.
        if (element == PE_IndicatorCheckBox && is_dark()) {
            painter->save();
            painter->setPen(muted_text());
            painter->drawRect(option->rect.adjusted(0, 0, -1, -1));
            painter->restore();
        }
    }

    void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
        if (element == CE_Splitter) {
            return painter->fillRect(option->rect, hairline_colour());
        }
        const bool is_current = option->state.testFlag(State_Selected);
        const auto* tab = qstyleoption_cast<const QStyleOptionTab*>(option);
        if (element != CE_TabBarTabShape || tab == nullptr) {
            return QProxyStyle::drawControl(element, option, painter, widget);
        }
        // A flat tab, with a line beneath the current one.
        const QRect box = option->rect;
        if (is_current || option->state.testFlag(State_MouseOver)) {
            painter->fillRect(box, option->palette.base());
        }
        if (is_current) {
            painter->fillRect(tab->shape == QTabBar::RoundedWest ? box.adjusted(box.width() - 2, 0, 0, 0)
                                                                 : box.adjusted(0, box.height() - 2, 0, 0),
                              selection_colour());
        }
    }

    int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override {
        const auto* tab = qstyleoption_cast<const QStyleOptionTab*>(option);
        const bool is_upright = metric == PM_TabBarTabHSpace && tab != nullptr && tab->shape == QTabBar::RoundedWest;
        return is_upright ? 12 : QProxyStyle::pixelMetric(metric, option, widget);
    }

    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* more) const override {
        return hint == SH_DialogButtonBox_ButtonsHaveIcons ? 0 : QProxyStyle::styleHint(hint, option, widget, more);
    }
};

QPalette make_palette(bool dark) {
    const auto pick = [&](QRgb by_day, QRgb by_night) { return QColor(dark ? by_night : by_day); };
    QPalette palette(pick(0xF7F7F8, 0x3A3D42), pick(0xF0F1F3, 0x2B2D31));
    for (const auto role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, pick(0x1B1D21, 0xE6E7EA));
        palette.setColor(QPalette::Disabled, role, pick(0xA3A6AC, 0x74787F));
    }
    palette.setColor(QPalette::Base, pick(0xFFFFFF, 0x1E1F22));
    palette.setColor(QPalette::AlternateBase, pick(0xF6F7F9, 0x26282C));
    palette.setColor(QPalette::ToolTipBase, pick(0xFFFFFF, 0x3A3D42));
    palette.setColor(QPalette::PlaceholderText, pick(0x6B6F76, 0x9DA1A8));
    palette.setColor(QPalette::Highlight, pick(0x2F6FB3, 0x35649A));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, palette.text().color());
    return palette;
}

}  // namespace

void apply_theme(Theme theme) {
    static const bool desktop_is_dark = is_dark();
    // A desktop's own style may draw with its own colours, whatever the palette says.
    if (dynamic_cast<Style*>(QApplication::style()) == nullptr) {
        QApplication::setStyle(new Style);
    }
    const QPalette palette = make_palette(theme == Theme::System ? desktop_is_dark : theme == Theme::Dark);
    QApplication::setPalette(palette);
    QToolTip::setPalette(palette);
}

QString fixed_family() {
    return QFontDatabase::systemFont(QFontDatabase::FixedFont).family();
}

bool is_dark() {
    return QApplication::palette().base().color().lightness() < 128;
}

CurveStyle style_of(analysis::CurveKind kind) {
    using enum analysis::CurveKind;
    switch (kind) {
        case Footprint:
            return {"Footprint",
                    "PSS (resident memory, with each shared page divided among those who share it), swap, and shared "
                    "memory that nobody has mapped",
                    QApplication::palette().text().color(), true};
        case Tracked:
            return {"Tracked", "live blocks and mappings that the sites account for", vermilion};
        case Shared:
            return {"Touched by the job", "resident pages of the shared memory that the job has mapped", purple, true};
        case DevShm:
            return {"/dev/shm in use", "all of /dev/shm, whoever uses it and whether it is mapped or not",
                    muted_text()};
        case GpuJob:
            return {"This job", "device memory that the driver attributes to these processes",
                    QApplication::palette().text().color(), true};
        case GpuAllocated:
            return {"Allocated", "the part of that which tensors hold; the framework keeps the rest for reuse",
                    vermilion};
        case GpuBusy:
            return {"Whole device", "the share of time in which a kernel was running", teal, true};
        case Swap:
            return {"Swapped out", "memory of these processes that is on disk", 0x999933, true};
        case Threads:
            return {"Running", "summed over the processes, of which at most the 128 longest-lived", 0x8877DD, true};
        case Descriptors:
            return {"Open", "summed over the processes, of which at most the 128 longest-lived", 0x44AA99, true};
        case GpuDevice:
            break;
    }
    return {"Whole device", "device memory in use by anyone", muted_text()};
}

CurveStyle style_of(Category category) {
    constexpr QRgb yellow = 0xD9C36A;
    constexpr QRgb sand = 0xB8A888;
    // The causes of growth get the palette, and the fixed costs get greys.
    const std::array<QColor, category_count> colours{violet,
                                                     teal,
                                                     yellow,
                                                     olive,
                                                     orange,
                                                     purple,
                                                     tinted(muted_text(), 0.35),
                                                     tinted(muted_text(), 0.8),
                                                     tinted(muted_text(), 0.58),
                                                     muted_text(),
                                                     sand,
                                                     vermilion,
                                                     teal,
                                                     tinted(muted_text(), 0.35),
                                                     yellow,
                                                     sand};
    return {plain(analysis::describe(category)), plain(analysis::explain(category)),
            colours.at(static_cast<std::size_t>(category)), true};
}

QColor series_colour(std::size_t index) {
    constexpr std::array<QRgb, 5> colours{violet, teal, 0xCDBB7A, 0xC490A8, 0x9CA866};
    return colours.at(index % colours.size());
}

QColor rest_colour() {
    return tinted(muted_text(), 0.22);
}

QColor own_code_colour() {
    return 0xE0B030;
}

QColor before_colour() {
    return 0xA77BCA;
}

QColor after_colour() {
    return 0xA89530;
}

QColor limit_colour() {
    return is_dark() ? 0xFF7B6B : 0xB3261E;
}

QColor growth_colour(double growth) {
    return growth < 0 ? green : vermilion;
}

QColor selection_colour() {
    return is_dark() ? 0x3D7CC4 : 0x2F6FB3;
}

QColor hairline_colour() {
    return tinted(muted_text(), 0.3);
}

QColor colour_of(wording::Headline::Tone tone) {
    return std::array<QRgb, 4>{0x6B6F76, 0x1E7D4F, 0xC25400, 0xB3261E}.at(static_cast<std::size_t>(tone));
}

QColor muted_text() {
    return QApplication::palette().placeholderText().color();
}

QColor with_alpha(QColor colour, int alpha) {
    colour.setAlpha(alpha);
    return colour;
}

QColor tinted(const QColor& colour, double strength) {
    const QColor paper = QApplication::palette().base().color();
    const auto mix = [&](int from, int to) { return qRound(from + (to - from) * strength); };
    return {mix(paper.red(), colour.red()), mix(paper.green(), colour.green()), mix(paper.blue(), colour.blue())};
}

}  // namespace memtide::ui
