#include "ui/source/highlighter.hpp"

#include <QRegularExpression>

#include "ui/theme.hpp"

namespace memtide::ui {
namespace {

/// A block's state is the index of the pair that is still open at its end.
constexpr std::array<std::pair<QStringView, QStringView>, 3> spans{
    {{u"/*", u"*/"}, {uR"(""")", uR"(""")"}, {u"'''", u"'''"}}};

QRegularExpression tokens(const QString& span, const QString& comment, QString keywords) {
    return QRegularExpression(QString(R"((%1)|(%2.*)|("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|(\b\d[\w.]*)|\b(%3)\b)")
                                  .arg(span, comment, keywords.replace(' ', '|')));
}

const QRegularExpression& tokens_of(Language language) {
    static const QRegularExpression python =
        tokens(R"("""|''')", "#",
               "and as assert async await break class continue def del elif else except False finally for from global "
               "if import in is lambda None nonlocal not or pass raise return True try while with yield");
    static const QRegularExpression native =
        tokens(R"(/\*)", "//",
               "auto bool break case catch char class const constexpr continue delete do double else enum extern false "
               "float fn for if impl int let long loop match mut namespace new nullptr private pub public return "
               "sizeof static struct switch template throw true try typedef unsigned use using void while");
    return language == Language::Python ? python : native;
}

QColor string_colour() {
    return is_dark() ? 0x7FCB9B : 0x117733;
}

}  // namespace

qsizetype Highlighter::colour_span(const QString& text, qsizetype from, qsizetype inside, int kind) {
    const QStringView closing = spans.at(static_cast<std::size_t>(kind)).second;
    const qsizetype close = text.indexOf(closing, inside);
    const qsizetype end = close < 0 ? text.size() : close + closing.size();
    setFormat(static_cast<int>(from), static_cast<int>(end - from), kind == 0 ? muted_text() : string_colour());
    setCurrentBlockState(close < 0 ? kind : -1);
    return end;
}

void Highlighter::highlightBlock(const QString& text) {
    const std::array colours{muted_text(), string_colour(), QColor(is_dark() ? 0xE0A0C8 : 0xAA4499),
                             QColor(is_dark() ? 0x6CB8F0 : 0x0060A0)};
    setCurrentBlockState(-1);
    qsizetype next = previousBlockState() < 0 ? 0 : colour_span(text, 0, 0, previousBlockState());
    for (QRegularExpressionMatch match; (match = tokens_of(language).match(text, next)).hasMatch();) {
        next = match.capturedEnd();
        if (match.lastCapturedIndex() == 1) {
            const auto* span =
                std::ranges::find(spans, match.capturedView(), &std::pair<QStringView, QStringView>::first);
            next = colour_span(text, match.capturedStart(), next, static_cast<int>(span - spans.begin()));
        } else {
            setFormat(static_cast<int>(match.capturedStart()), static_cast<int>(match.capturedLength()),
                      colours.at(static_cast<std::size_t>(match.lastCapturedIndex() - 2)));
        }
    }
}

}  // namespace memtide::ui
