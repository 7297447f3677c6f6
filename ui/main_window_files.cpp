#include <QDropEvent>
#include <QFileInfo>
#include <QMimeData>
#include <QTabBar>

#include "ui/main_window.hpp"
#include "ui/start/choose_captures.hpp"
#include "ui/text.hpp"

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
    show_failure_line("");
    if (paths.empty()) {
        return;
    }
    opening_.ask([paths, taken](const std::stop_token& stop) {
        const Opened opened = prepare(paths, taken, stop);
        // What cannot be read gets no tab, and the one in front stays as it is.
        for (const auto& capture : opened) {
            store::CaptureReader(capture->path(), stop).run();
        }
        return Tab{.files = paths, .opened = opened};
    });
}

void MainWindow::reload() {
    const Tab& tab = tabs_.at(static_cast<std::size_t>(bar_->currentIndex()));
    show_failure_line("");
    tab.opened.size() == 1 && tab.opened.front()->is_temporary() ? open(tab.files, Taken::Together)
                                                                 : tab.page->reload();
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
