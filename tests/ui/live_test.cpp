// Recording from the window, and watching a recording that was started elsewhere.

#include <QDir>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <utility>

#include "ui/driver.hpp"
#include "ui/state/settings.hpp"

namespace memtide::ui {

class LiveTest : public Driver {
    Q_OBJECT

    bool is_recording() const { return label("Status").contains("● recording"); }
    pid_t job_pid() const { return session().overview()->processes.front().pid.value; }

    static bool is_alive(pid_t pid) {
        QFile stat(QString("/proc/%1/stat").arg(pid));
        return stat.open(QFile::ReadOnly) && !stat.readAll().contains(") Z ");
    }

    bool has_mark(MarkKind kind, const std::string& text) const {
        return std::ranges::any_of(timeline().scene().marks,
                                   [&](const Mark& mark) { return mark.kind == kind && mark.label.starts_with(text); });
    }

    /// It leaks for as long as its file is there, so no test leaves it behind.
    void launch() {
        folder.write("a job/leak.py",
                     "import itertools, os, sys, time\n"
                     "kept = []\n"
                     "print('given', sys.argv[1:], os.environ['GREETING'])\n"
                     "for step in itertools.takewhile(lambda _: os.path.exists('leak.py'), range(3000)):\n"
                     "    kept.append(b'x' * (400 << 10))\n"
                     "    print('step', step)\n"
                     "    time.sleep(0.05)\n");
        click("Start: Launch");
        type("Command", python + R"( leak.py 'a b' c\;d)");
        type("Folder", path("a job"));
        type("Environment", "PYTHONUNBUFFERED=1 GREETING='good day'");
        type("Step pattern", R"(^step (\d+))");
        command_line_ = find<QPlainTextEdit>("Equivalent command line").toPlainText();
        click("Start recording");
        EVENTUALLY(QApplication::activeModalWidget() == nullptr && is_recording());
    }

    void answer(const QString& button) {
        when_asked([this, button](QWidget& dialog) {
            button.isEmpty() ? QTest::keyClick(&dialog, Qt::Key_Escape)
                             : QTest::mouseClick(&find(button), Qt::LeftButton);
        });
    }

    QString command_line_;

private slots:
    void init() { start_window(); }

    void the_settings_keep_no_secret_and_are_private() {
        click("Start: Launch");
        type("Command", "sleep 1 --password=hunter2-in-command");
        folder.write("secretive/notes", "");
        type("Folder", path("secretive"));
        type("Environment", "HF_TOKEN=hunter2-in-variable GREETING=kindly");
        click("Start recording");
        EVENTUALLY(QApplication::activeModalWidget() == nullptr);
        settings().sync();
        QFile file(settings().fileName());
        QVERIFY(file.open(QFile::ReadOnly));
        const QByteArray kept = file.readAll();
        QVERIFY2(kept.contains("kindly") && !kept.contains("hunter2"), kept);
        QVERIFY(!(file.permissions() & (QFile::ReadGroup | QFile::ReadOther)));
    }

    void cleanup() {
        QFile::remove(path("a job/leak.py"));
        window.reset();
    }

    void a_launched_job_is_watched_marked_and_stopped() {
        launch();
        QVERIFY(command_line_.contains("GREETING='good day' memtide run -o leak-"));
        QVERIFY(command_line_.endsWith(R"(--step '^step (\d+)' -- )" + python + " leak.py 'a b' 'c;d'"));
        EVENTUALLY(verdict().contains("per step") && verdict().contains("leak.py:5"));
        EVENTUALLY(cell("Lines", 0, "Line") == "leak.py:5");
        click_tab("Detail", "Output");
        EVENTUALLY(cell("Output", 0, "Line") == "given ['a b', 'c;d'] good day");
        const int lines = list("Output").rows().rowCount();
        EVENTUALLY(list("Output").rows().rowCount() > lines);

        click("Mark now");
        press(Qt::Key_S);
        when_asked([](QWidget& dialog) {
            QTest::keyClicks(dialog.findChild<QLineEdit*>(), "--half <b>way");
            QTest::keyClick(&dialog, Qt::Key_Return);
        });
        press(Qt::Key_M, Qt::ShiftModifier);
        EVENTUALLY(has_mark(MarkKind::Moment, "mark 1") && has_mark(MarkKind::Snapshot, "") &&
                   has_mark(MarkKind::Moment, "--half <b>way"));

        const pid_t job = job_pid();
        click("Stop recording");
        EVENTUALLY(label("Status").contains("the job runs on"));
        const std::filesystem::path log = session().path().string() + ".log";
        const auto printed = std::filesystem::file_size(log);
        EVENTUALLY(std::filesystem::file_size(log) > printed);
        EVENTUALLY(is_alive(job) && !find("Mark now").isVisible());
        answer("End it");
        click("Stop job…");
        EVENTUALLY(!is_alive(job) && !find("Stop job…").isVisible());

        settle();
        press(Qt::Key_W, Qt::ControlModifier);
        QCOMPARE(cell("Recent captures", 0, "Verdict"), "Growing");
        press(Qt::Key_N, Qt::ControlModifier);
        QCOMPARE(find<QLineEdit>("Folder").text(), path("a job"));
        QCOMPARE(find<QLineEdit>("Step pattern").text(), R"(^step (\d+))");
    }

    void the_view_follows_until_it_is_panned_away() {
        launch();
        const Viewport& port = timeline().viewport();
        EVENTUALLY(port.extent().to > std::chrono::seconds(2));
        press(Qt::Key_Plus);
        drag(timeline(), {100, 100}, {600, 100}, Qt::MiddleButton);
        const TimeRange left = port.view();
        const Time seen = port.extent().to;
        EVENTUALLY(port.extent().to > seen + std::chrono::seconds(1));
        QVERIFY(port.view() == left && !find<QAbstractButton>("Follow").isChecked());
        click("Follow");
        const Time later = port.extent().to;
        EVENTUALLY(port.extent().to > later);
        QVERIFY(port.view().to >= port.extent().to && port.view().from > left.from);
        window->tasks().cancel_all();
        EVENTUALLY(label("Status").contains("paused"));
        press(Qt::Key_F5);
        QVERIFY(is_recording());
        answer("Kill it");
        press(Qt::Key_K, Qt::ControlModifier);
        EVENTUALLY(label("Status").contains("killed by signal 9"));
    }

    void what_cannot_start_is_mended_in_the_dialog() {
        click("Start: Launch");
        folder.write("secretive/notes", "");
        type("Folder", path("secretive"));
        for (const auto& [command, step, complaint] : {std::tuple{"no-such-program", "", "no-such-program"},
                                                       {"true 'open", "", "Command: "},
                                                       {"true", "(", "--step"}}) {
            type("Command", command);
            type("Step pattern", step);
            click("Start recording");
            const QString expected = complaint;
            EVENTUALLY(label("Failure").contains(expected, Qt::CaseInsensitive));
        }
        QCOMPARE(QDir(path("")).entryList({"*.memtide", "*.log"}), QStringList());
        type("Step pattern", "");
        type("Command", "echo one | tr a-z A-Z; exit 3");
        click("Start recording");
        EVENTUALLY(QApplication::activeModalWidget() == nullptr && label("Status").contains("exited with 3"));
        EVENTUALLY(verdict().startsWith("Crashed The job exited with 3"));
        EVENTUALLY(cell("Output", 0, "Line") == "ONE");
    }

    void closing_asks_about_the_job_data() {
        QTest::addColumn<QString>("choice");
        QTest::addColumn<bool>("job_lives");
        QTest::addColumn<bool>("recording_lives");
        QTest::newRow("keep") << "Keep recording" << true << true;
        QTest::newRow("stop") << "Stop recording only" << true << false;
        QTest::newRow("end") << "End the job" << false << false;
    }

    void closing_asks_about_the_job() {
        QFETCH(const QString, choice);
        QFETCH(const bool, job_lives);
        QFETCH(const bool, recording_lives);
        launch();
        const pid_t job = job_pid();
        const std::filesystem::path capture = session().path();
        answer("");
        QVERIFY(!window->close());
        answer(choice);
        QVERIFY(window->close());
        window.reset();

        const Time closed = store::CaptureReader(capture).run().duration;
        EVENTUALLY(recording_lives ? store::CaptureReader(capture).run().duration > closed + std::chrono::seconds(2)
                                   : store::CaptureReader(capture).run().complete);
        QCOMPARE(store::CaptureReader(capture).run().complete, !recording_lives);
        QCOMPARE(is_alive(job), job_lives);
        QFile::remove(path("a job/leak.py"));
        EVENTUALLY(store::CaptureReader(capture).run().complete);
    }

    void a_running_process_is_found_and_attached_to() {
        QProcess job;
        job.start(python,
                  {"-c", "print(flush=True); input(); kept = b'x' * (90 << 20); input()", "-m", "ipykernel_launcher"});
        QVERIFY(job.waitForReadyRead(patience_ms));
        click("Start: Attach");
        type("Search by command or pid", QString::number(job.processId()));
        ListView& processes = list("Running processes");
        EVENTUALLY(processes.current_row() != nullptr &&
                   std::cmp_equal(processes.current_row()->item, job.processId()));
        QCOMPARE(processes.current_row()->cells.at(1).text, "Jupyter kernel");
        job.write("\n");
        EVENTUALLY(processes.current_row()->cells.at(4).number > 85 * mib);
        press(Qt::Key_Return);
        EVENTUALLY(QApplication::activeModalWidget() == nullptr && is_recording());
        QCOMPARE(job_pid(), job.processId());
        click("Detach");
        EVENTUALLY(session().overview()->run.complete);
        job.write("\n");
        QVERIFY(job.waitForFinished(patience_ms) && job.exitStatus() == QProcess::NormalExit && job.exitCode() == 0);
    }

    void injecting_from_the_dialog_names_the_line() {
        QProcess job;
        job.start(python, {"-c", "print(flush=True); input()\nkept = b'x' * (90 << 20); input()"});
        QVERIFY(job.waitForReadyRead(patience_ms));
        click("Start: Attach");
        type("Search by command or pid", QString::number(job.processId()));
        const ListView& processes = list("Running processes");
        EVENTUALLY(processes.current_row() != nullptr &&
                   std::cmp_equal(processes.current_row()->item, job.processId()));
        pick("Mode", "Inject the probe: stacks too");
        QVERIFY(label("Help").contains("pauses briefly"));
        press(Qt::Key_Return);
        EVENTUALLY(QApplication::activeModalWidget() == nullptr && is_recording());
        EVENTUALLY(store::CaptureReader(session().path()).images().front().probed);
        job.write("\n");
        EVENTUALLY(cell("Lines", 0, "Line") == "<string>:2");
        EVENTUALLY(row_with("Kinds", "Before attach").isValid());
        job.write("\n");
        EVENTUALLY(session().overview()->run.complete);
        QVERIFY(job.state() == QProcess::NotRunning || job.waitForFinished(patience_ms));
    }

    void a_capture_from_another_recorder_is_live_too() {
        QProcess job;
        record(job, "live", {python, "-c", "print(flush=True); input()\nkept = b'x' * (90 << 20); input()"});
        QVERIFY(job.waitForReadyRead(patience_ms));
        open("live");
        EVENTUALLY(is_recording());
        job.write("\n");
        EVENTUALLY(cell("Lines", 0, "Line") == "<string>:2");
        click("Mark now");
        EVENTUALLY(has_mark(MarkKind::Moment, "mark 1"));
        job.write("\n");
        EVENTUALLY(label("Status").contains("exited with 0"));
        QVERIFY(timeline().viewport().view().to >= session().overview()->run.duration);
        QVERIFY(job.state() == QProcess::NotRunning || job.waitForFinished(patience_ms));
    }

    void the_demo_finds_its_leak() {
        click("Start: Demo");
        EVENTUALLY(is_recording() && verdict().contains("Gallery.serve"));
        answer("End the job");
        const std::filesystem::path capture = session().path();
        QVERIFY(window->close());
        EVENTUALLY(store::CaptureReader(capture).run().complete);
    }
};

std::unique_ptr<QObject> make_live_test() {
    return std::make_unique<LiveTest>();
}

}  // namespace memtide::ui

#include "live_test.moc"
