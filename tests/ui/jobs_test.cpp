// Jobs that the window shows in ways of their own: under a limit, on a GPU, or with markup in their names.

#include <QLabel>
#include <QTabWidget>

#include "ui/driver.hpp"
#include "ui/state/settings.hpp"

namespace memtide::ui {

class JobsTest : public Driver {
    Q_OBJECT

private slots:
    void init() { start_window(); }
    void cleanup() { window.reset(); }

    void a_finding_leads_to_its_range_and_site() {
        const std::string job = folder.write("job.py",
                                             "import os, time\n"
                                             "if os.fork() == 0:\n"
                                             "    kept = []\n"
                                             "    for step in range(120):\n"
                                             "        kept.append(b'x' * (1 << 20))\n"
                                             "        time.sleep(0.05)\n"
                                             "    os._exit(0)\n"
                                             "os.wait()\n");
        folder.write("cgroup/memory.max", "300000000\n");
        folder.write("cgroup/memory.current", "100000000\n");
        qputenv("MEMTIDE_CGROUP", path("cgroup").toUtf8());
        record("leak", {python, job.c_str()});
        qunsetenv("MEMTIDE_CGROUP");
        open("leak");
        QVERIFY(notes().contains("\nFix\n") && label("Caption 2").startsWith("Full"));
        const PlotLane memory = timeline().scene().lanes.front();
        QVERIFY(memory.limit && memory.limit->size == 300'000'000 && memory.forecast);

        drag(timeline(), point_at(0), point_at(0));
        click("Select");
        QVERIFY(session().report()->query.range == session().diagnosis()->findings.front().range);
        QVERIFY(chip("Process chip").isEmpty() && source_line().contains("kept.append"));
    }

    void the_peak_is_where_the_block_has_been_touched() {
        record("touched", {python, "-c", "import time\nblock = bytearray(b'x') * (300 << 20)\ntime.sleep(1)"});
        open("touched");
        press(Qt::Key_P);
        QVERIFY(session().report()->after.footprint > Bytes{280 * mib});
    }

    void a_leak_on_a_gpu_opens_on_its_timeline_by_line() {
        if (qEnvironmentVariableIsEmpty("ENVIRONMENTS")) {
            QSKIP("It needs the environment with PyTorch's CUDA build.");
        }
        record("cuda", {qEnvironmentVariable("ENVIRONMENTS") + "/cuda/bin/python",
                        qEnvironmentVariable("TESTS") + "/gpu/jobs.py", "kept_outputs"});
        open("cuda");
        QVERIFY(lane_titles().front().startsWith("GPU 0") && source_line().endsWith("# MADE"));
        QVERIFY(pixels_of(timeline(), growth_colour(1)) > 10'000);
        click("Go to the line");
        QVERIFY(source_line().endsWith("# KEPT"));
        pick("Stack by", "By kind");
        QVERIFY(pixels_of(timeline(), style_of(Category::Allocated).colour) > 10'000);
        pick("Device", "Host");
        QCOMPARE(lane_titles().front(), "");
        QVERIFY(row_with("Lines", "import torch").isValid());
    }

    void a_gpu_gets_a_track_and_no_stacks_an_explanation() {
        qputenv("LD_LIBRARY_PATH", qgetenv("NVML_FOLDER"));
        qputenv("NVML_STAND_IN_STATE", path("gpu state").toUtf8());
        record("gpu", {"--no-stacks", "sh", "-c", "echo process $$ 4000000000 > \"$NVML_STAND_IN_STATE\"; sleep 2"});
        qunsetenv("LD_LIBRARY_PATH");
        open("gpu");
        QCOMPARE(cell("Tracks", 0, "Track") + ' ' + cell("Tracks", 0, "Peak"), "GPU 0 3.73 GiB");
        click("Tracks", row_with("Tracks", "GPU 0"));
        QVERIFY(lane_titles().front().startsWith("GPU 0: "));
        pick("Device", "Host");
        QVERIFY(list("Lines").explanation().contains("--no-stacks"));
        QVERIFY(!find<QTabWidget>("Detail").isTabVisible(2) && !find("Code").isVisible());
    }

    void names_from_a_capture_stay_text() {
        const std::string name = "<img src=x>&b $(touch hit) {line}.py";
        const QString job =
            folder.write(name, "import os\nprint('<b>', flush=True); kept = bytes(90 << 20)  # <i>\nos._exit(0)")
                .c_str();
        record("markup", {"--keep-output", python, job});
        open("markup");
        press(Qt::Key_P);
        visit_all_views();
        for (const QWidget* each : window->findChildren<QWidget*>()) {
            const auto* text = qobject_cast<const QLabel*>(each);
            QVERIFY(text == nullptr || !text->text().contains('<') || text->textFormat() == Qt::PlainText);
            QVERIFY(!each->toolTip().contains("<img"));
        }
        QVERIFY(notes().contains(QString::fromStdString(name) + ":2"));
        QVERIFY(row_with("Lines", "<img").data(Qt::ToolTipRole).toString().contains("&lt;img"));
        QVERIFY(source_line().endsWith("# <i>"));

        const QString editor =
            folder.write("editor.py", "import sys\nopen(sys.argv[0] + '.got', 'w').write('|'.join(sys.argv[1:]))")
                .c_str();
        settings().setValue("editor", python + ' ' + editor + " +{line} {file}");
        click("Open in editor");
        EVENTUALLY(content_of("editor.py.got") == "+2|" + job);
    }
};

std::unique_ptr<QObject> make_jobs_test() {
    return std::make_unique<JobsTest>();
}

}  // namespace memtide::ui

#include "jobs_test.moc"
