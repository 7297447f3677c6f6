#include <QDropEvent>
#include <QFileInfo>
#include <QMimeData>

#include "ui/capture/capture_page.hpp"
#include "ui/compare/compare_page.hpp"
#include "ui/main_window.hpp"
#include "ui/start/choose_captures.hpp"
#include "ui/start/start_page.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"
#include "ui/widgets/saving.hpp"

// How files get into the window: named, chosen or dropped.

namespace memtide::ui {
namespace {

QStringList files_in(const QMimeData& data) {
    QStringList files;
    for (const QUrl& url : data.urls()) {
        if (url.isLocalFile()) {
            files << url.toLocalFile();
        }
    }
    return files;
}

QStringList oldest_first(QStringList files) {
    std::stable_sort(files.begin(), files.end(), [](const QString& one, const QString& other) {
        return QFileInfo(one).lastModified() < QFileInfo(other).lastModified();
    });
    return files;
}

}  // namespace

void MainWindow::open(const std::vector<std::filesystem::path>& paths, Taken taken) {
    // The argument may be our own.
    paths_ = std::vector(paths);
    taken_ = taken;
    session_.close();
    pair_.close();
    opened_.clear();
    QStringList names;
    for (const std::filesystem::path& path : paths_) {
        names << name_of_path((path.has_filename() ? path : path.parent_path()).filename());
    }
    names = names.size() > 2 ? QStringList{names.front(), QString("%1 more").arg(names.size() - 1)} : names;
    setWindowTitle(names.isEmpty() ? "memtide" : names.join(" and ").replace("[*]", "[*][*]") + " – memtide");
    start_->show_failure("");
    if (paths_.size() == 1 && paths_.front().extension() == ".memtide" && taken != Taken::Compared) {
        show_page(*capture_);
        return session_.open(paths_.front());
    }
    start_->reload();
    show_page(*start_);
    if (!paths_.empty()) {
        opened_.ask([files = paths_, taken](const std::stop_token& stop) { return prepare(files, taken, stop); });
    }
}

void MainWindow::show_opened() {
    const std::size_t count = opened_.answer() ? opened_.answer()->size() : 0;
    save_capture_->setEnabled(count == 1 && is_temporary(0));
    if (count == 1) {
        show_page(*capture_);
        session_.open(opened_.answer()->front()->path());
    } else if (count == 2) {
        show_page(*compare_);
        pair_.open({opened_.answer()->front()->path(), opened_.answer()->back()->path()});
    }
}

bool MainWindow::is_temporary(std::size_t side) const {
    return opened_.answer() && opened_.answer()->at(side)->is_temporary();
}

void MainWindow::open_from_comparison(const std::vector<std::filesystem::path>& shown) {
    // A temporary capture goes when the comparison does, so it is made again from its file.
    std::vector<std::filesystem::path> paths;
    for (const std::filesystem::path& path : shown) {
        paths.push_back(path == pair_.paths()[0] ? paths_.front() : paths_.back());
    }
    open(paths, paths.size() == 2 ? Taken::Compared : Taken::AsFits);
}

void MainWindow::reload() {
    save_capture_->isEnabled() ? open(paths_, taken_) : page().reload();
}

void MainWindow::save_capture() {
    if (QFile file(name_of_path(session_.path())); file.open(QFile::ReadOnly)) {
        save_text(*this, "capture", "memtide", file.readAll());
    } else {
        show_failure(*this, "The capture cannot be read: " + file.errorString());
    }
}

void MainWindow::open_names(const QStringList& names, Taken taken) {
    std::vector<std::filesystem::path> paths;
    std::ranges::transform(names, std::back_inserter(paths), path_of);
    open(paths, taken);
}

void MainWindow::choose_and_open() {
    if (const QStringList names = choose_files(*this); !names.isEmpty()) {
        open_names(oldest_first(names));
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    if (!files_in(*event->mimeData()).isEmpty()) {
        // Never a move, after which a file manager would delete the file.
        event->setDropAction(Qt::CopyAction);
        event->accept();
    }
}

void MainWindow::dropEvent(QDropEvent* event) {
    event->setDropAction(Qt::CopyAction);
    event->accept();
    open_names(oldest_first(files_in(*event->mimeData())));
}

}  // namespace memtide::ui
