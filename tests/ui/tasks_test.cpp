// What people come to the window for. Each is done once by mouse alone, and once by keyboard alone.

#include <QClipboard>
#include <QLineEdit>
#include <QMenu>
#include <QTabBar>

#include "ui/driver.hpp"
#include "ui/plot/period_strip.hpp"
#include "ui/widgets/treemap.hpp"

namespace memtide::ui {

class TasksTest : public Driver {
    Q_OBJECT

    static bool by_mouse() {
        QFETCH_GLOBAL(const bool, mouse);
        return mouse;
    }

    void use(const QString& button, Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        by_mouse() ? click(button) : press(key, modifiers);
    }

    void tab_to(const QString& name) {
        QStringList way;
        while (way.size() < 80 && !find(name).hasFocus()) {
            press(Qt::Key_Tab);
            way << window->focusWidget()->objectName();
        }
        QVERIFY2(find(name).hasFocus(), qPrintable(name + " is not among " + way.join(", ")));
    }

    void choose_row(const QString& table, const QString& text) {
        if (by_mouse()) {
            return click(table, row_with(table, text));
        }
        tab_to(table);
        press(Qt::Key_Home);
        for (int presses = 0; presses < 30 && list(table).currentIndex().siblingAtColumn(0) != row_with(table, text);
             ++presses) {
            press(Qt::Key_Down);
        }
        press(Qt::Key_Return);
    }

    void choose_from(QMenu& menu, const QString& text) {
        const QList<QAction*> actions = menu.actions();
        const auto wanted =
            std::ranges::find_if(actions, [&](const QAction* each) { return each->iconText().contains(text); });
        QVERIFY2(wanted != actions.end(), qPrintable(text));
        if (by_mouse()) {
            return QTest::mouseClick(&menu, Qt::LeftButton, {}, menu.actionGeometry(*wanted).center());
        }
        for (int presses = 0; presses < 30 && menu.activeAction() != *wanted; ++presses) {
            QTest::keyClick(&menu, Qt::Key_Down);
        }
        QTest::keyClick(&menu, Qt::Key_Return);
    }

    void share(const QString& item, const std::string& file = {}) {
        if (!by_mouse()) {
            tab_to("Share");
        }
        use("Share", Qt::Key_Space);
        EVENTUALLY(QApplication::activePopupWidget() != nullptr);
        QMenu& menu = dynamic_cast<QMenu&>(*QApplication::activePopupWidget());
        if (!file.empty()) {
            when_asked_to_save(file);
        }
        choose_from(menu, item);
        settle();
    }

    void write_leak(const std::string& keeping) const {
        folder.write("job/leak.py",
                     "import time\n"
                     "kept = []\n"
                     "def load():\n"
                     "    return b'x' * (2 << 20)\n"
                     "for step in range(120):\n"
                     "    batch = load()\n"
                     "    " +
                         keeping +
                         "\n"
                         "    time.sleep(0.05)\n");
    }

    void launch_leak() {
        write_leak("kept.append(batch)");
        use("Start: Launch", Qt::Key_Return);
        type("Command", python + " leak.py");
        type("Folder", path("job"));
        use("Start recording", Qt::Key_Return);
        EVENTUALLY(QApplication::activeModalWidget() == nullptr && label("Status").contains("exited with 0"));
        settle();
    }

private slots:
    void initTestCase_data() {
        QTest::addColumn<bool>("mouse");
        QTest::newRow("mouse") << true;
        QTest::newRow("keyboard") << false;
    }

    void initTestCase() {
        const std::string job = folder.write("healthy.py",
                                             "import multiprocessing, time\n"
                                             "def work(size):\n"
                                             "    scratch = b's' * size\n"
                                             "    time.sleep(1.5)\n"
                                             "def train(size):\n"
                                             "    global window\n"
                                             "    window = b'w' * size\n"
                                             "    time.sleep(1.2)\n"
                                             "table = b't' * (90 << 20)\n"
                                             "index = b'i' * (30 << 20)\n"
                                             "with multiprocessing.get_context('fork').Pool(2) as pool:\n"
                                             "    pool.map(work, [40 << 20] * 2, 1)\n"
                                             "for epoch in range(5):\n"
                                             "    train((25 if epoch == 2 else 1) << 20)\n");
        record("healthy", {python, job.c_str()});
        record("demo", {python, qEnvironmentVariable("DEMO"), "100"});
        if (!qEnvironmentVariableIsEmpty("ENVIRONMENTS")) {
            QProcess job_on_gpu;
            record(job_on_gpu, "cuda",
                   {qEnvironmentVariable("ENVIRONMENTS") + "/cuda/bin/python",
                    qEnvironmentVariable("TESTS") + "/gpu/jobs.py", "pinned_segments"});
            QVERIFY(job_on_gpu.waitForFinished(5 * patience_ms));
        }
    }

    void init() { start_window(); }
    void cleanup() { window.reset(); }

    void launch_go_to_the_line_edit_and_run_again() {
        launch_leak();
        QCOMPARE(label("Verdict"), "Leak");
        QVERIFY(source_line().contains("return b'x'"));
        use("Go to the line", Qt::Key_G);
        QVERIFY(source_line().contains("kept.append(batch)"));

        write_leak("kept.append(len(batch))");
        use("Run again", Qt::Key_R, Qt::ControlModifier);
        EVENTUALLY(find<QTabBar>("Runs").count() == 3 && label("Status").contains("● recording"));
        EVENTUALLY(trace_names().contains("Run before"));
        press(Qt::Key_PageUp, Qt::ControlModifier);
        QVERIFY(find("Stop recording").isVisible() || !label("Status").contains("● recording"));
        press(Qt::Key_PageDown, Qt::ControlModifier);
        EVENTUALLY(label("Status").contains("exited with 0"));

        use("Compare runs", Qt::Key_D, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(label("Verdict"), "Fixed");
        QVERIFY(!find("Timeline after").isVisible());
        QVERIFY2(
            notes().contains("7 − ") && notes().contains(QRegularExpression(R"(7 \+ +kept.append\(len\(batch\)\))")),
            qPrintable(notes()));
        choose_row("Change by line", "return b'x'");
        QVERIFY(source_line().contains("return b'x'"));
    }

    void a_healthy_run_opens_on_what_its_peak_is_made_of() {
        open("healthy");
        QCOMPARE(label("Verdict"), "Stable");
        QVERIFY(chip("Range chip").startsWith("Peak") && trace_names().contains("healthy.py:9"));
        QVERIFY2(notes().contains("90.0 MiB\thealthy.py:9") && notes().contains("Pool workers: 2"),
                 qPrintable(notes()));
        QVERIFY(list("Variables").isVisible());
        QCOMPARE(row_with("Variables", "table").siblingAtColumn(3).data().toString(), "90.0 MiB");
        auto& treemap = find<Treemap>("Treemap");
        QCOMPARE(treemap.tile_at({10, 10})->name, "table");
        by_mouse() ? click(treemap, {10, 10}) : choose_row("Variables", "table");
        QVERIFY(list("Variables").current_row()->key.endsWith(":table") &&
                pixels_of(treemap, selection_colour()) > 1000);
    }

    void an_epoch_is_selected_and_compared_with_another() {
        open("healthy");
        auto& strip = find<PeriodStrip>("Epochs and phases");
        const std::vector<analysis::Period> epochs = session().overview()->epochs;
        QCOMPARE(epochs.size(), 5U);
        if (by_mouse()) {
            click(strip, strip.box_of(epochs[2].name).center());
        } else {
            tab_to("Epochs and phases");
            for (int presses = 0; presses < 3; ++presses) {
                press(Qt::Key_Right);
            }
        }
        QCOMPARE(chip("Range chip").toStdString(), epochs[2].name);
        QVERIFY(session().report()->query.range == epochs[2].range);
        when_asked([&](QWidget& menu) { choose_from(dynamic_cast<QMenu&>(menu), epochs[0].name.c_str()); });
        use("Compare with…", Qt::Key_C);
        QVERIFY(pair().comparison()->is_one_run && pair().comparison()->after.at == epochs[2].range.to);
        QCOMPARE(label("Caption 1").toStdString(), epochs[0].name);
    }

    void a_group_of_workers_opens_into_tracks() {
        open("healthy");
        choose_row("Tracks", "pool workers");
        QCOMPARE(chip("Process chip"), "2 processes");
        const QRect name = list("Tracks").visualRect(row_with("Tracks", "pool workers").siblingAtColumn(2));
        by_mouse() ? click(*list("Tracks").viewport(), {name.left() - 7, name.center().y()}) : press(Qt::Key_Right);
        const QString worker = QString::number(session().overview()->processes.at(2).pid.value);
        const std::vector<double> course = list("Tracks").rows().row_at(row_with("Tracks", worker)).cells[1].trend;
        QVERIFY(std::isnan(course.back()) && std::ranges::any_of(course, [](double height) { return height > 0.5; }));
        choose_row("Tracks", worker);
        QCOMPARE(chip("Process chip"), "Process " + worker);
        QVERIFY(source_line().contains("scratch = "));
    }

    void a_gpu_has_a_map_at_its_error_and_before() {
        if (qEnvironmentVariableIsEmpty("ENVIRONMENTS")) {
            QSKIP("It needs the environment with PyTorch's CUDA build.");
        }
        open("cuda");
        QVERIFY2(find("Segment map").isVisible() && label("Map caption").contains("was refused"),
                 qPrintable(label("Map caption")));
        choose_row("Lines on the map", "jobs.py");
        QVERIFY(pixels_of(find("Segment map"), selection_colour()) > 50 && source_line().contains("torch."));
        session().selection().select_range(TimeRange{Time{}, Time{}});
        settle();
        QVERIFY(label("Map caption").startsWith("No map"));

        pick("Device", "Host");
        choose_row("Tracks", "GPU 0");
        QVERIFY(session().device().is_gpu);
    }

    void an_attach_gains_stacks_and_is_detached() {
        QProcess job;
        job.start(python, {"-c", "print(flush=True); input()\nkept = b'x' * (90 << 20); input()"});
        QVERIFY(job.waitForReadyRead(patience_ms));
        use("Start: Attach", Qt::Key_T, Qt::ControlModifier);
        type("Search by command or pid", QString::number(job.processId()));
        const ListView& processes = list("Running processes");
        EVENTUALLY(processes.current_row() != nullptr &&
                   std::cmp_equal(processes.current_row()->item, job.processId()));
        use("Start recording", Qt::Key_Return);
        EVENTUALLY(QApplication::activeModalWidget() == nullptr && find("Add stacks").isVisible());
        const std::filesystem::path read_only = session().path();

        use("Add stacks", Qt::Key_I, Qt::ControlModifier);
        EVENTUALLY(session().path() != read_only && store::CaptureReader(session().path()).images().front().probed);
        job.write("\n");
        EVENTUALLY(cell("Lines", 0, "Line") == "<string>:2" && store::CaptureReader(read_only).run().complete);
        QVERIFY(!find("Add stacks").isVisible());
        use("Detach", Qt::Key_Period, Qt::ControlModifier);
        EVENTUALLY(session().overview()->run.complete);
        job.write("\n");
        QVERIFY(job.waitForFinished(patience_ms) && job.exitStatus() == QProcess::NormalExit && job.exitCode() == 0);
    }

    void a_result_is_shared() {
        open("demo");
        QApplication::clipboard()->clear();
        share("Markdown");
        QVERIFY(QApplication::clipboard()->text().contains("self.thumbnails[number] ="));
        for (const auto& [item, suffix, content] : {std::tuple{"web page", "html", "<!DOCTYPE html>"},
                                                    {"Perfetto", "json", "traceEvents"},
                                                    {"pprof", "pb.gz", "\x1f\x8b"},
                                                    {"folded", "folded", "Gallery.serve"},
                                                    {"all lines", "csv", "Gallery.serve"},
                                                    {"the timeline", "csv", "footprint"}}) {
            const std::string name = std::string(item) + (by_mouse() ? " by mouse." : ".") + suffix;
            share(item, name);
            QVERIFY2(content_of(name).contains(content), item);
        }
    }
};

std::unique_ptr<QObject> make_tasks_test() {
    return std::make_unique<TasksTest>();
}

}  // namespace memtide::ui

#include "tasks_test.moc"
