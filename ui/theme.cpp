#include "ui/theme.hpp"

#include <QPalette>

#include "analysis/describe.hpp"
#include "model/text.hpp"

namespace memtide::ui {
namespace {

constexpr QRgb blue = 0x0072B2;
constexpr QRgb sky_blue = 0x56B4E9;
constexpr QRgb green = 0x009E73;
constexpr QRgb orange = 0xE69F00;
constexpr QRgb vermilion = 0xD55E00;
constexpr QRgb purple = 0xCC79A7;

}  // namespace

CurveStyle style_of(analysis::CurveKind kind, bool whole_tree, const QPalette& palette) {
    using enum analysis::CurveKind;
    switch (kind) {
        case Footprint:
            return {"Footprint",
                    "PSS (resident memory, with each shared page divided among those who share it), swap, and shared "
                    "memory that nobody has mapped",
                    palette.text().color(), true};
        case Rss:
            return {whole_tree ? "RSS, summed" : "RSS",
                    "resident memory, counting shared pages in full in every process", muted_text(palette)};
        case Tracked:
            return {"Tracked", "live blocks and mappings that the sites below account for", vermilion};
        case Shared:
            return {"Touched by the job", "resident pages of the shared memory that the job has mapped", purple, true};
        case DevShm:
            return {"/dev/shm in use", "all of /dev/shm, whoever uses it and whether it is mapped or not", orange};
        case GpuJob:
            return {"This job", "device memory that the driver attributes to these processes", green, true};
        case GpuDevice:
            break;
    }
    return {"Whole device", "device memory in use by anyone", muted_text(palette)};
}

CurveStyle style_of(Category category) {
    constexpr QRgb yellow = 0xF0E442;
    // The causes of growth get the palette, and the fixed costs get greys.
    constexpr std::array<QRgb, all_categories.size()> colours{sky_blue, blue,     yellow,   green,    orange,   purple,
                                                              0xC4C4C4, 0x707070, 0x9A9A9A, 0x505050, vermilion};
    return {plain(analysis::describe(category)), plain(analysis::explain(category)),
            colours.at(static_cast<std::size_t>(category)), true};
}

QColor limit_colour() {
    return vermilion;
}

QColor growth_colour(Bytes growth) {
    return growth.count < 0 ? green : vermilion;
}

QColor selection_colour() {
    return orange;
}

QColor muted_text(const QPalette& palette) {
    const auto blend = [](int text, int base) { return (text * 62 + base * 38) / 100; };
    const QColor text = palette.text().color();
    const QColor base = palette.base().color();
    return {blend(text.red(), base.red()), blend(text.green(), base.green()), blend(text.blue(), base.blue())};
}

QColor with_alpha(QColor colour, int alpha) {
    colour.setAlpha(alpha);
    return colour;
}

QString plain(std::string_view text) {
    return QString::fromStdString(printable(text));
}

QString tooltip(const QString& text) {
    return "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

}  // namespace memtide::ui
