#include "ui/state/settings.hpp"

#include <QDir>
#include <QFileInfo>

#include "secrets/masking.hpp"

namespace memtide::ui {
namespace {

constexpr qsizetype most_recent = 20;

void store(const QList<RecentCapture>& captures) {
    QVariantList list;
    for (const RecentCapture& each : captures.first(std::min(captures.size(), most_recent))) {
        list.append(
            QVariant(QStringList{each.path, without_secrets(each.command), each.recorded.toUTC().toString(Qt::ISODate),
                                 each.verdict, without_secrets(each.headline)} +
                     each.other_files));
    }
    settings().setValue("recent", list);
}

QList<RecentCapture> recent_without(const QString& path) {
    QList<RecentCapture> captures = recent_captures();
    captures.removeIf([&](const RecentCapture& each) { return each.path == path; });
    return captures;
}

}  // namespace

QSettings settings() {
    const QString name = QSettings(QSettings::IniFormat, QSettings::UserScope, "memtide", "window").fileName();
    // QSettings keeps the permissions of a file that it finds.
    constexpr auto of_owner = QFile::ReadOwner | QFile::WriteOwner;
    if (QFile file(name); !file.setPermissions(of_owner) && QFileInfo(name).dir().mkpath(".")) {
        file.open(QFile::NewOnly, of_owner);
    }
    return {name, QSettings::IniFormat};
}

QString without_secrets(const QString& text) {
    return QString::fromStdString(secrets::mask_text(text.toStdString()));
}

QList<RecentCapture> recent_captures() {
    QList<RecentCapture> captures;
    for (const QVariant& entry : settings().value("recent").toList()) {
        if (const QStringList fields = entry.toStringList(); fields.size() >= 5) {
            captures.append({fields[0], fields[1], QDateTime::fromString(fields[2], Qt::ISODate).toLocalTime(),
                             fields[3], fields[4], fields.mid(5)});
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
