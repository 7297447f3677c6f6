#include "ui/icons.hpp"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QSvgRenderer>
#include <array>

namespace memtide::ui {
namespace {

/// SVG paths on a grid of 16, in the order of Icon.
constexpr std::array outlines{
    "M8 3V13M3 8H13",
    "M4 2.5 13 8 4 13.5Z",
    "M6 1.5V5M10 1.5V5M4 5H12V8A4 4 0 0 1 4 8ZM8 12V14.5",
    "M1.5 13V3H6L7.5 5H13V7M1.5 13 4 7H15L12.5 13Z",
    "M1.5 3H6.5V13H1.5ZM9.5 7H14.5V13H9.5Z",
    "M8 1.5C10 5 12.5 7 12.5 10A4.5 4.5 0 0 1 3.5 10C3.5 7 6 5 8 1.5Z",
    "M3.5 14.5V2H13L10.5 5.25 13 8.5H3.5",
    "M1.5 5H4.5L6 3H10L11.5 5H14.5V13H1.5ZM5.7 8.7A2.3 2.3 0 1 0 10.3 8.7A2.3 2.3 0 1 0 5.7 8.7",
    "M3.5 3.5H12.5V12.5H3.5Z",
    "M8 1.5V8M4.7 3.8A5.5 5.5 0 1 0 11.3 3.8",
    "M10 3 5 8 10 13",
    "M6 3 11 8 6 13",
    "M2 7A5 5 0 1 0 12 7A5 5 0 1 0 2 7M10.7 10.7 14.5 14.5M5 7H9M7 5V9",
    "M2 7A5 5 0 1 0 12 7A5 5 0 1 0 2 7M10.7 10.7 14.5 14.5M5 7H9",
    "M1.5 8H14.5M4.5 5 1.5 8 4.5 11M11.5 5 14.5 8 11.5 11",
    "M5.5 2.5H2.5V13.5H5.5M10.5 2.5H13.5V13.5H10.5M6 8H10",
    "M1.5 13H5L8 3 11 13H14.5",
    "M2 8H10.5M7 4.5 10.5 8 7 11.5M13.5 3V13",
    "M4.5 4.5 11.5 11.5M11.5 4.5 4.5 11.5",
    "M2 5H13.5M10.5 2 13.5 5 10.5 8M14 11H2.5M5.5 8 2.5 11 5.5 14",
    "M9.5 2.5H13.5V6.5M13.5 2.5 9.5 6.5M6.5 13.5H2.5V9.5M2.5 13.5 6.5 9.5",
    "M13 8A5 5 0 1 1 11.5 4.5L13 6M13 2.5V6H9.5",
    "M8 10V2M5 5 8 2 11 5M3 8V13.5H13V8",
    "M2.5 13.5 3.2 10.3 11 2.5 13.5 5 5.7 12.8Z",
};
static_assert(outlines.size() == static_cast<std::size_t>(Icon::Edit) + 1);

class VectorIcon : public QIconEngine {
public:
    /// Without an outline, it is the application's own picture.
    explicit VectorIcon(const char* outline) : outline_(outline) {}

    void paint(QPainter* painter, const QRect& box, QIcon::Mode mode, QIcon::State /*state*/) override {
        const QColor ink = QApplication::palette().color(
            mode == QIcon::Disabled ? QPalette::Disabled : QPalette::Active, QPalette::ButtonText);
        QSvgRenderer picture;
        if (outline_ == nullptr) {
            picture.load(QString(":/icons/memtide.svg"));
        } else {
            picture.load(QString("<svg viewBox='0 0 16 16'><path d='%1' fill='none' stroke='%2' stroke-width='1.3' "
                                 "stroke-linecap='round' stroke-linejoin='round'/></svg>")
                             .arg(outline_, ink.name())
                             .toUtf8());
        }
        picture.render(painter, box);
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap picture(size);
        picture.fill(Qt::transparent);
        QPainter painter(&picture);
        paint(&painter, picture.rect(), mode, state);
        return picture;
    }

    QIconEngine* clone() const override { return new VectorIcon(outline_); }

private:
    const char* outline_;
};

}  // namespace

QIcon icon_of(Icon icon) {
    return QIcon(new VectorIcon(outlines.at(static_cast<std::size_t>(icon))));
}

QIcon application_icon() {
    // A window manager is given pictures, not an engine.
    QIcon icon;
    for (const int size : {16, 32, 48, 128, 256}) {
        icon.addPixmap(VectorIcon(nullptr).pixmap({size, size}, QIcon::Normal, QIcon::Off));
    }
    return icon;
}

}  // namespace memtide::ui
