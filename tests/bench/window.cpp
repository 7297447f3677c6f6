// Opens a capture in the real window at 1920x1080, then pans and zooms its timeline with the wheel.
// Usage: bench-window FILE, on a display that is large enough.

#include <fmt/core.h>
#include <sys/resource.h>

#include <QApplication>
#include <QComboBox>
#include <QElapsedTimer>
#include <QSettings>
#include <QTemporaryDir>
#include <QTest>
#include <algorithm>

#include "ui/main_window.hpp"
#include "ui/plot/time_plot.hpp"
#include "ui/theme.hpp"

namespace {

using namespace memtide::ui;

double milliseconds_of(const QElapsedTimer& timer) {
    return static_cast<double>(timer.nsecsElapsed()) / 1e6;
}

void settle(MainWindow& window) {
    // A change of layout can ask for more.
    for (int round = 0; round < 2; ++round) {
        QApplication::processEvents();
        while (window.tasks().is_busy()) {
            QApplication::processEvents(QEventLoop::WaitForMoreEvents);
        }
    }
}

/// A frame is all that the window's thread does for one notch, up to the painted pixels. That includes taking in what
/// has been read in the background since the frame before.
void time_frames(MainWindow& window, TimePlot& plot, const QString& title) {
    constexpr int frame_ms = 17;
    constexpr int notch = 120;
    const QPointF pointer(plot.width() / 2.0, 100);
    std::vector<double> frames;
    const auto turn = [&](QPoint angle, int count) {
        for (int index = 0; index < count; ++index) {
            QWheelEvent event(pointer, plot.mapToGlobal(pointer), {}, angle, {}, {}, Qt::NoScrollPhase, false);
            QElapsedTimer timer;
            timer.start();
            QApplication::sendEvent(&plot, &event);
            // The first draws the curves, and the second puts them on the screen.
            QApplication::processEvents();
            QApplication::sendPostedEvents(nullptr, QEvent::UpdateRequest);
            frames.push_back(milliseconds_of(timer));
            QTest::qSleep(std::max(1, frame_ms - static_cast<int>(frames.back())));
        }
        settle(window);
    };
    for (int depth = 0; depth < 4; ++depth) {
        turn({0, notch}, 5);
        turn({notch, 0}, 25);
        turn({-notch, 0}, 25);
    }
    turn({0, -notch}, 20);
    std::ranges::sort(frames);
    fmt::print("pan and zoom, {}, {} frames: median {:.1f} ms, 95th percentile {:.1f} ms, slowest {:.1f} ms\n",
               title.toLower().toStdString(), frames.size(), frames[frames.size() / 2],
               frames[frames.size() * 95 / 100], frames.back());
}

}  // namespace

int main(int count, char** arguments) {
    if (count != 2) {
        std::fputs("usage: bench-window FILE\n", stderr);
        return 2;
    }
    QElapsedTimer since_start;
    since_start.start();
    const QApplication application(count, arguments);
    const QTemporaryDir settings;
    QSettings::setPath(QSettings::IniFormat, QSettings::UserScope, settings.path());
    apply_theme(Theme::Light);
    MainWindow window;
    window.resize(1920, 1080);
    window.show();
    window.open({arguments[1]});
    settle(window);
    const double opening = milliseconds_of(since_start);
    const Session* session = window.page().session();
    if (session == nullptr || session->report() == nullptr || session->diagnosis() == nullptr) {
        std::fputs("the capture did not open\n", stderr);
        return 2;
    }
    fmt::print("from the start to a filled window with {} findings: {:.0f} ms\n", session->diagnosis()->findings.size(),
               opening);

    auto* stacking = window.findChild<QComboBox*>("Stack by");
    for (int index = 0; index < stacking->count(); ++index) {
        stacking->setCurrentIndex(index);
        settle(window);
        time_frames(window, *window.findChild<TimePlot*>("Timeline"), stacking->currentText());
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("the window's highest RSS: {} MiB\n", usage.ru_maxrss / 1024);
    return 0;
}
