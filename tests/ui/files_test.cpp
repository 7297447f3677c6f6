// Files that are imported, and ranks that are merged, as they are dropped on the window.

#include <QAction>
#include <QComboBox>

#include "ui/driver.hpp"

namespace memtide::ui {

class FilesTest : public Driver {
    Q_OBJECT

    void write_snapshots() const {
        std::string log;
        for (int turn = 1; turn <= 12; ++turn) {
            folder.write("snapshots/heap-" + std::to_string(turn) + ".csv",
                         "traceback,size,count\n/job/a.py:5,9000000,1\n/job/a.py:7," +
                             std::to_string(turn * 2'000'000) + ",3\n");
            log += "[2026-03-25 21:" + std::to_string(10 + turn) +
                   ":00] INFO memory: " + std::to_string(100 + 30 * turn) + " MB\n";
        }
        folder.write("snapshots/README.md", "It needs 9 GB of memory.\n");
        folder.write("job.log", log);
    }

    QAction& action(const QString& start) const {
        const QList<QAction*> actions = window->findChildren<QAction*>();
        return **std::ranges::find_if(actions, [&](const QAction* each) { return each->iconText().startsWith(start); });
    }

private slots:
    void initTestCase() { write_snapshots(); }
    void init() { start_window(); }
    void cleanup() { window.reset(); }

    void snapshots_and_a_log_open_as_one_run_and_can_be_kept() {
        drop({"snapshots", "job.log"});
        QVERIFY2(session().diagnosis() != nullptr, qPrintable(label("Window failure")));
        QCOMPARE(session().diagnosis()->findings.size(), 2U);
        QCOMPARE(cell("Lines", 0, "Line"), "a.py:7");
        QCOMPARE(find<QComboBox>("Stack by").currentText(), "By line");
        const std::filesystem::path temporary = session().path();
        when_asked_to_save("kept.memtide");
        action("Save as a capture").trigger();
        press(Qt::Key_W, Qt::ControlModifier);
        open("kept.memtide");
        QCOMPARE(cell("Lines", 0, "Line"), "a.py:7");
        QVERIFY(!std::filesystem::exists(temporary.parent_path()) && !action("Save as a capture").isEnabled());
        press(Qt::Key_W, Qt::ControlModifier);
        click("Recent captures", row_with("Recent captures", "snapshots"));
        click("Open selected");
        QCOMPARE(session().diagnosis()->findings.size(), 2U);
    }

    void reloading_imports_again() {
        folder.write("short.log", "10:00:00 rss 5 MB\n10:00:10 rss 6 MB\n");
        open("short.log");
        QCOMPARE(session().report()->peak, Bytes{6 * mib});
        folder.write("short.log", "10:00:00 rss 5 MB\n10:00:20 rss 9 MB\n");
        press(Qt::Key_F5);
        EVENTUALLY(session().report() != nullptr && session().report()->peak == Bytes{9 * mib});
    }

    void what_is_ambiguous_is_said() {
        folder.write("bare.csv", "time,memory\n0,110\n");
        open("bare.csv");
        QVERIFY2(label("Window failure").contains("line 2") && label("Window failure").contains("--unit"),
                 qPrintable(label("Window failure")));
    }

    void ranks_open_as_one_job_and_can_be_compared() {
        std::array<QProcess, 2> ranks;
        for (const int rank : {0, 1}) {
            record(ranks.at(static_cast<std::size_t>(rank)), "rank" + std::to_string(rank),
                   {"env", QString("RANK=%1").arg(rank), "WORLD_SIZE=2", "LEAKY_RANK=1", "LEAK=1000000", python,
                    qEnvironmentVariable("TESTS") + "/programs/budgeted.py"});
        }
        QVERIFY(ranks[0].waitForFinished(patience_ms) &&
                (ranks[1].state() == QProcess::NotRunning || ranks[1].waitForFinished(patience_ms)));
        drop({"rank0", "rank1"});
        QVERIFY(session().diagnosis() != nullptr && session().diagnosis()->odd_rank);
        QVERIFY2(verdict().contains("Rank 1 differs"), qPrintable(verdict()));
        list("Tracks").expandAll();
        click("Tracks", row_with("Tracks", "rank 1"));
        QVERIFY(cell("Lines", 0, "Line").startsWith("budgeted.py") &&
                session().report()->table.total.growth.count > 50 * mib);

        window->open({folder / "rank0", folder / "job.log"});
        settle();
        QVERIFY(pair().comparison()->after.run.is_imported());
        press(Qt::Key_X);
        EVENTUALLY(pair().comparison() && pair().comparison()->before.run.is_imported());
    }
};

std::unique_ptr<QObject> make_files_test() {
    return std::make_unique<FilesTest>();
}

}  // namespace memtide::ui

#include "files_test.moc"
