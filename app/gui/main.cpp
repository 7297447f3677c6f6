#include <QApplication>
#include <QBuffer>
#include <QCommandLineParser>
#include <QFile>
#include <QFileInfo>
#include <QImageReader>
#include <cstdio>

#include "common/interruption.hpp"
#include "files/draft.hpp"
#include "model/error.hpp"
#include "ui/layout.hpp"
#include "ui/main_window.hpp"
#include "ui/menus.hpp"
#include "ui/text.hpp"

namespace {

constexpr int failure = 2;

int fail(const QString& reason) {
    std::fprintf(stderr, "memtide: %s\n", memtide::ui::plain(reason.toStdString()).toUtf8().constData());
    return failure;
}

bool has_display() {
    return !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
           !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
}

/// Qt would print several lines and abort.
void refuse_without_display(QtMsgType type, const QMessageLogContext& /*context*/, const QString& /*message*/) {
    if (type == QtFatalMsg) {
        std::_Exit(
            fail("there is no display to open a window on: use 'memtide report', or copy the capture to a desktop"));
    }
}

int save_screenshot(QWidget& window, const QString& file) {
    QBuffer picture;
    picture.open(QBuffer::WriteOnly);
    window.grab().save(&picture, "PNG");
    try {
        memtide::files::save(QFile::encodeName(file).toStdString(), picture.data().toStdString());
        return 0;
    } catch (const memtide::Error& error) {
        return fail(error.what());
    }
}

void exit_with_screenshot(memtide::ui::MainWindow& window, const QString& file) {
    using memtide::ui::Tasks;
    const auto save = [&window, file] {
        // The last answers may have changed the layout, and that can ask for more. Each pass reaches one parent
        // further.
        constexpr int deepest_nesting = 6;
        for (int pass = 0; pass < deepest_nesting; ++pass) {
            QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
        }
        if (!window.tasks().is_busy()) {
            QObject::disconnect(&window.tasks(), &Tasks::settled, &window, nullptr);
            QCoreApplication::exit(save_screenshot(window, file));
        }
    };
    QObject::connect(&window.tasks(), &Tasks::settled, &window, save);
    QObject::connect(&window.tasks(), &Tasks::failed, &window, [&window](const QString& reason) {
        QObject::disconnect(&window.tasks(), nullptr, &window, nullptr);
        QCoreApplication::exit(fail(reason));
    });
    if (!window.tasks().is_busy()) {
        QTimer::singleShot(0, &window, save);
    }
}

/// Unlike closing the window, this asks nothing. Jobs that it has launched run on.
void exit_when_stopped(const std::stop_token& stop) {
    auto* timer = new QTimer(QCoreApplication::instance());
    QObject::connect(timer, &QTimer::timeout, [stop] {
        if (stop.stop_requested()) {
            QCoreApplication::exit();
        }
    });
    timer->start(std::chrono::milliseconds(250));
}

}  // namespace

int main(int count, char** arguments) {
    const std::vector<std::string> words(arguments + 1, arguments + count);
    const bool off_screen = !has_display() && std::ranges::any_of(words, [](const std::string& word) {
        return word.starts_with("--screenshot");
    });
    if (off_screen) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
    }
    qInstallMessageHandler(refuse_without_display);
    const QApplication application(count, arguments);
    // Off screen, Qt warns of all that it cannot do without a window manager.
    qInstallMessageHandler(off_screen ? refuse_without_display : nullptr);
    QApplication::setApplicationName("memtide");
    QApplication::setApplicationVersion(MEMTIDE_VERSION);

    QCommandLineParser parser;
    parser.setApplicationDescription("Record, show and compare memtide captures.");
    const QCommandLineOption screenshot("screenshot", "Save the filled window and exit.", "PNG");
    const QCommandLineOption together("together", "Take two captures as one job, even without ranks.");
    const QCommandLineOption compare("compare", "Compare two ranks, or two files to import.");
    parser.addOptions({screenshot, together, compare});
    parser.addPositionalArgument(
        "FILE", "A capture, which may still be growing; before and after; a job's ranks; or files to import.",
        "[FILE...]");
    parser.addHelpOption();
    parser.addVersionOption();
    if (!parser.parse(QApplication::arguments())) {
        return fail(parser.errorText() + " (see --help)");
    }
    parser.process(application);
    if (const QFileInfo old(parser.value(screenshot));
        old.isFile() && old.size() > 0 && QImageReader::imageFormat(old.filePath()).isEmpty()) {
        return fail(old.filePath() + " exists and is not a picture: give --screenshot another name");
    }

    const memtide::Interruption interruption;
    exit_when_stopped(interruption.token());
    memtide::ui::apply_theme(memtide::ui::chosen_theme());
    memtide::ui::MainWindow window(!parser.isSet(screenshot));
    const QSize wanted(1400, 860);
    parser.isSet(screenshot) ? window.resize(wanted) : memtide::ui::restore_geometry(window, wanted);
    window.show();
    std::vector<std::filesystem::path> paths;
    for (const QString& file : parser.positionalArguments()) {
        // The bytes as they were given, since a name need not be valid in the locale's encoding.
        const auto given = std::ranges::find(
            words, file, [](const std::string& word) { return QString::fromLocal8Bit(word.c_str()); });
        paths.emplace_back(given != words.end() ? *given : file.toStdString());
    }
    using memtide::ui::Taken;
    window.open(paths, parser.isSet(together)  ? Taken::Together
                       : parser.isSet(compare) ? Taken::Compared
                                               : Taken::AsFits);
    if (parser.isSet(screenshot)) {
        exit_with_screenshot(window, parser.value(screenshot));
    }
    return QApplication::exec();
}
