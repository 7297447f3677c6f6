#include "ui/widgets/saving.hpp"

#include <QBuffer>
#include <QFileDialog>
#include <QSvgGenerator>

#include "files/draft.hpp"
#include "model/error.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

void write_file(QWidget& parent, const QString& name, const QByteArray& content) {
    try {
        files::save(QFile::encodeName(name).toStdString(), {content.data(), static_cast<std::size_t>(content.size())});
    } catch (const Error& error) {
        show_failure(parent, plain(error.what()));
    }
}

}  // namespace

QString ask_for_name(QWidget& parent, const QString& what, const QStringList& suffixes) {
    QFileDialog dialog(parent.window(), "Save " + what.toLower());
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    QStringList filters;
    for (const QString& suffix : suffixes) {
        filters << suffix.toUpper() + " (*." + suffix + ")";
    }
    dialog.setNameFilters(filters);
    dialog.setDefaultSuffix(suffixes.front());
    dialog.selectFile(what.toLower().replace(' ', '-'));
    QObject::connect(&dialog, &QFileDialog::filterSelected, &dialog,
                     [&](const QString& filter) { dialog.setDefaultSuffix(suffixes.value(filters.indexOf(filter))); });
    return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().value(0) : QString();
}

void save_text(QWidget& parent, const QString& what, const QString& suffix, const QByteArray& text) {
    if (const QString name = ask_for_name(parent, what, {suffix}); !name.isEmpty()) {
        write_file(parent, name, text);
    }
}

void save_picture(QWidget& parent, const QString& what, QSize size, const std::function<void(QPaintDevice&)>& paint) {
    const QString name = ask_for_name(parent, what, {"png", "svg"});
    if (name.isEmpty()) {
        return;
    }
    QBuffer content;
    content.open(QBuffer::WriteOnly);
    if (name.endsWith(".svg", Qt::CaseInsensitive)) {
        QSvgGenerator picture;
        picture.setOutputDevice(&content);
        picture.setResolution(parent.logicalDpiY());
        picture.setSize(size);
        picture.setViewBox(QRect({}, size));
        picture.setTitle(what);
        paint(picture);
    } else {
        QImage picture(size * 2, QImage::Format_RGB32);
        picture.setDevicePixelRatio(2);
        paint(picture);
        picture.save(&content, "PNG");
    }
    write_file(parent, name, content.data());
}

}  // namespace memtide::ui
