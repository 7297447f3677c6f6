#include "ui/state/settings.hpp"

namespace memtide::ui {
namespace {

constexpr qsizetype most_recent = 20;

void store(const QList<RecentCapture>& captures) {
    QVariantList list;
    for (const RecentCapture& each : captures.first(std::min(captures.size(), most_recent))) {
        list.append(QVariant(QStringList{each.path, each.command, each.recorded.toUTC().toString(Qt::ISODate),
                                         each.verdict, each.headline}));
    }
    settings().setValue("recent", list);
}

QList<RecentCapture> recent_without(const QString& path) {
    QList<RecentCapture> captures = recent_captures();
    captures.removeIf([&](const RecentCapture& each) { return each.path == path; });
    return captures;
}

}  // namespace

QList<RecentCapture> recent_captures() {
    QList<RecentCapture> captures;
    for (const QVariant& entry : settings().value("recent").toList()) {
        if (const QStringList fields = entry.toStringList(); fields.size() >= 5) {
            captures.append({fields[0], fields[1], QDateTime::fromString(fields[2], Qt::ISODate).toLocalTime(),
                             fields[3], fields[4]});
        }
    }
    return captures;
}

void remember_capture(const RecentCapture& capture) {
    store(QList{capture} + recent_without(capture.path));
}

void forget_capture(const QString& path) {
    store(recent_without(path));
}

}  // namespace memtide::ui
