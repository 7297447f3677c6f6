// Drives the real window with mouse and key events, on captures that are really recorded.

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QPlainTextEdit>
#include <QProcess>
#include <QTest>
#include <QTextBlock>

#include "support/temporary_folder.hpp"
#include "ui/main_window.hpp"
#include "ui/models/site_model.hpp"
#include "ui/timeline/timeline.hpp"
#include "ui/views/list_view.hpp"

using namespace memtide;
using namespace memtide::ui;

class WindowTest : public QObject {
    Q_OBJECT

    static constexpr int patience_ms = 60'000;

    void record(QProcess& process, const std::string& name, const QStringList& words) {
        process.start(qEnvironmentVariable("MEMTIDE"), QStringList{"run", "-o", (folder_ / name).c_str()} + words);
    }

    void record(const std::string& name, const QStringList& words) {
        QProcess process;
        record(process, name, words);
        QVERIFY(process.waitForFinished(patience_ms));
        QCOMPARE(process.exitCode(), 0);
    }

    void settle() { QTRY_VERIFY_WITH_TIMEOUT(!session().is_busy(), patience_ms); }

    void open(const std::string& name) {
        session().open(folder_ / name);
        settle();
    }

    Session& session() { return window_->session(); }
    Timeline* timeline() { return window_->findChild<Timeline*>(); }
    ListView* list(const char* name) { return static_cast<ListView*>(window_->findChild<QTreeView*>(name)); }
    QString label(const char* name) { return window_->findChild<QLabel*>(name)->text(); }
    QString cell(int row, int column) { return list("sites")->model()->index(row, column).data().toString(); }
    QString source_line() { return window_->findChild<QPlainTextEdit*>("source")->textCursor().block().text(); }
    Time share(double part) { return from_seconds(to_seconds(session().overview()->run.duration) * part); }
    bool is_near(Time actual, Time expected) { return std::chrono::abs(actual - expected) < share(0.005); }

    void drag(Qt::MouseButton button, QPoint from, QPoint to) {
        QTest::mousePress(timeline(), button, {}, from);
        QTest::mouseMove(timeline(), (from + to) / 2);
        QTest::mouseMove(timeline(), to);
        QTest::mouseRelease(timeline(), button, {}, to);
        settle();
    }

    void click(ListView* view, const QModelIndex& index) {
        view->scrollTo(index);
        QTest::mouseClick(view->viewport(), Qt::LeftButton, {}, view->visualRect(index).center());
        settle();
    }

    void press(Qt::Key key) {
        QTest::keyClick(timeline(), key);
        settle();
    }

    int pixels_of(analysis::CurveKind kind) { return pixels_of(style_of(kind, true, timeline()->palette()).colour); }

    int pixels_of(QColor colour) {
        const QImage image = timeline()->grab().toImage();
        int count = 0;
        for (int pixel = 0; pixel < image.width() * image.height(); ++pixel) {
            const QColor seen = image.pixelColor(pixel % image.width(), pixel / image.width());
            count += seen.saturation() > 15 && std::abs(seen.hue() - colour.hue()) < 6 ? 1 : 0;
        }
        return count;
    }

    test::TemporaryFolder folder_;
    std::unique_ptr<MainWindow> window_;
    QString python_ = qEnvironmentVariable("PYTHON");

private slots:
    void initTestCase() { record("demo", {python_, qEnvironmentVariable("DEMO"), "80"}); }

    void init() {
        window_ = std::make_unique<MainWindow>();
        for (const char* name : {"processes", "sites", "stack", "findings", "ledger"}) {
            new QAbstractItemModelTester(list(name)->model(), window_.get());
        }
        window_->resize(1280, 720);
        window_->show();
        window_->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(window_.get(), patience_ms));
        open("demo");
    }

    void cleanup() { window_.reset(); }

    void opens_on_the_answer() {
        QCOMPARE(window_->size(), QSize(1280, 720));
        QVERIFY(label("headline").contains("(Gallery.serve) grew most"));
        QVERIFY(label("status").contains("exited with 0"));
        QVERIFY(source_line().contains("self.thumbnails[number] ="));
        QVERIFY(pixels_of(style_of(Category::PythonObjects).colour) > 10'000);
        QVERIFY(pixels_of(analysis::CurveKind::Shared) > 2'000);
    }

    void dragging_over_the_growth_leads_to_the_guilty_line() {
        drag(Qt::LeftButton, timeline()->position_of(share(0.85)), timeline()->position_of(share(0.15)));
        const TimeRange range = session().report()->query.range;
        QVERIFY(is_near(range.from, share(0.15)) && is_near(range.to, share(0.85)));
        QVERIFY(cell(0, SiteModel::Code).startsWith("self.thumbnails"));

        const QAbstractItemModel* sites = list("sites")->model();
        click(list("sites"), sites->match(sites->index(0, SiteModel::Code), Qt::DisplayRole, "frame = mmap").value(0));
        QVERIFY(source_line().contains("frame = mmap.mmap"));
        click(list("sites"), sites->index(0, 0));
        QVERIFY(source_line().contains("self.thumbnails[number] ="));
        click(list("stack"), list("stack")->model()->index(1, 0));
        QVERIFY(source_line().contains("gallery.serve("));
    }

    void clicking_shows_a_moment_and_escape_goes_back() {
        const TimeRange steady = session().report()->query.range;
        const QPoint point = timeline()->position_of(share(0.6));
        drag(Qt::LeftButton, point, point + QPoint(2, 0));
        QCOMPARE(session().report()->query.range.length(), Time{});
        QVERIFY(label("caption").startsWith("Top sites at"));
        QVERIFY(list("sites")->isColumnHidden(SiteModel::Growth));
        QVERIFY(cell(0, SiteModel::Code).startsWith("self.thumbnails"));
        const Bytes earlier = session().report()->table.total.live;
        press(Qt::Key_P);
        QVERIFY(session().report()->table.total.live > earlier);
        press(Qt::Key_Escape);
        QVERIFY(session().report()->query.range == steady);
    }

    void the_wheel_zooms_around_the_pointer_and_dragging_pans() {
        const TimeRange all = timeline()->view();
        const QPoint point = timeline()->position_of(share(0.4));
        QWheelEvent wheel(point, timeline()->mapToGlobal(point), {}, {0, 600}, Qt::NoButton, {}, Qt::NoScrollPhase,
                          false);
        QApplication::sendEvent(timeline(), &wheel);
        const TimeRange zoomed = timeline()->view();
        QVERIFY(zoomed.length() < all.length() / 3);
        QVERIFY((timeline()->position_of(share(0.4)) - point).manhattanLength() < 5);

        drag(Qt::RightButton, point, point - QPoint(200, 0));
        QCOMPARE(timeline()->view().length(), zoomed.length());
        QVERIFY((timeline()->position_of(share(0.4)) - point + QPoint(200, 0)).manhattanLength() < 6);
        for (int step = 0; step < 30; ++step) {
            press(Qt::Key_Left);
        }
        QCOMPARE(timeline()->view().from, Time{});
        press(Qt::Key_0);
        QVERIFY(timeline()->view() == all);
    }

    void hovering_reads_out_the_values() {
        const auto tracked_at = [&](double part) {
            const QPoint point = timeline()->position_of(share(part));
            QMouseEvent move(QEvent::MouseMove, point, timeline()->mapToGlobal(point), Qt::NoButton, Qt::NoButton, {});
            QApplication::sendEvent(timeline(), &move);
            return timeline()->read_out().filter("Tracked").value(0).section(' ', 1, 1).toDouble();
        };
        QVERIFY(tracked_at(0.85) > tracked_at(0.15) + 20);
        QCOMPARE(timeline()
                     ->read_out()
                     .filter(QRegularExpression("^(Footprint|Python objects|Allocator free) [0-9]"))
                     .size(),
                 3);
    }

    void a_worker_has_its_own_sites_sorted_and_grouped_on_request() {
        const QAbstractItemModel* processes = list("processes")->model();
        const QModelIndex root = processes->index(0, 0, processes->index(0, 0));
        QCOMPARE(processes->rowCount(root), 2);
        click(list("processes"), processes->index(1, 0, root));

        const QHeaderView* header = list("sites")->header();
        QTest::mouseClick(header->viewport(), Qt::LeftButton, {},
                          {header->sectionViewportPosition(SiteModel::Allocated) + 30, 5});
        settle();
        QTest::keyClick(window_->findChild<QComboBox*>("grouping"), Qt::Key_Down);
        settle();
        QCOMPARE(cell(0, SiteModel::Place), "image_service.py");
        QCOMPARE(cell(0, SiteModel::Code), "decode_images");
        QVERIFY(label("headline").contains("allocated most"));
    }

    void a_growing_capture_is_followed_to_its_end() {
        QProcess job;
        record(job, "live", {python_, "-c", "print(flush=True); input()\nkept = b'x' * (90 << 20); input()"});
        QVERIFY(job.waitForReadyRead(patience_ms));
        open("live");
        QTRY_VERIFY_WITH_TIMEOUT(label("status").contains("● recording"), patience_ms);
        job.write("\n");
        QTRY_COMPARE_WITH_TIMEOUT(cell(0, SiteModel::Place), "<string>:2", patience_ms);
        job.write("\n");
        QTRY_VERIFY_WITH_TIMEOUT(label("status").contains("exited with 0"), patience_ms);
        QCOMPARE(timeline()->view().to, session().overview()->run.duration);
        QVERIFY(job.state() == QProcess::NotRunning || job.waitForFinished(patience_ms));
    }

    void a_finding_leads_to_its_range_process_and_site() {
        const std::string job = folder_.write("job.py",
                                              "import os, time, memtide\n"
                                              "if os.fork() == 0:\n"
                                              "    kept = []\n"
                                              "    for step in range(120):\n"
                                              "        if step % 30 == 0: memtide.mark(f'<b>epoch {step // 30}')\n"
                                              "        kept.append(b'x' * (1 << 20))\n"
                                              "        time.sleep(0.05)\n"
                                              "    os._exit(0)\n"
                                              "os.wait()\n");
        folder_.write("cgroup/memory.max", "300000000\n");
        folder_.write("cgroup/memory.current", "100000000\n");
        qputenv("MEMTIDE_CGROUP", (folder_ / "cgroup").c_str());
        record("leak", {python_, job.c_str()});
        qunsetenv("MEMTIDE_CGROUP");
        open("leak");
        QVERIFY(label("verdict").contains("Leak") && label("verdict").contains("job.py:6"));
        QVERIFY(window_->findChild<QPlainTextEdit*>("finding")->toPlainText().contains("Next: "));
        QCOMPARE(list("ledger")->model()->index(0, 0).data().toString(), "Python objects");
        QCOMPARE(session().overview()->marks.size(), 4U);
        QCOMPARE(session().lanes().front().limit->size, 300'000'000);

        const QImage drawn = timeline()->grab().toImage();
        const QPoint mark = timeline()->position_of(session().overview()->marks[1].time);
        const auto lightness = [&](int x) { return drawn.pixelColor(x, mark.y()).lightness(); };
        QVERIFY(lightness(mark.x()) < lightness(mark.x() + 3));

        drag(Qt::LeftButton, timeline()->position_of(Time{}), timeline()->position_of(Time{}));
        click(list("findings"), list("findings")->model()->index(0, 0));
        QVERIFY(session().report()->query.range == session().diagnosis()->findings.front().range);
        QVERIFY(session().process() == session().overview()->processes.at(1).pid);
        QCOMPARE(list("processes")->currentIndex().data().toString(), "fork");
        QVERIFY(source_line().contains("kept.append"));
    }

    void a_gpu_gets_a_lane_and_no_stacks_an_explanation() {
        qputenv("LD_LIBRARY_PATH", qgetenv("NVML_FOLDER"));
        qputenv("NVML_STAND_IN_STATE", (folder_ / "gpu state").c_str());
        record("gpu", {"--no-stacks", "sh", "-c", "echo process $$ 4000000000 > \"$NVML_STAND_IN_STATE\"; sleep 2"});
        qunsetenv("LD_LIBRARY_PATH");
        open("gpu");
        QCOMPARE(session().lanes().size(), 3U);
        QVERIFY(pixels_of(analysis::CurveKind::GpuJob) > 2'000);
        QVERIFY(list("sites")->explanation().contains("--no-stacks"));
    }

    void markup_from_a_capture_stays_text() {
        record("markup",
               {python_,
                folder_.write("<img src=x><b>.py", "import os\nkept = bytes(90 << 20)  # <i>\nos._exit(0)").c_str()});
        open("markup");
        for (const QLabel* each : window_->findChildren<QLabel*>()) {
            QVERIFY(!each->text().contains('<') || each->textFormat() == Qt::PlainText);
        }
        QVERIFY(label("headline").startsWith("<img src=x><b>.py:2"));
        QVERIFY(list("sites")->model()->index(0, 0).data(Qt::ToolTipRole).toString().contains("&lt;img"));
        QVERIFY(source_line().endsWith("# <i>"));
    }

    void a_bad_file_is_explained_and_the_next_one_opens() {
        folder_.write("empty", "");
        open("empty");
        QVERIFY(window_->findChild<QLabel*>("start message")->isVisible());
        QVERIFY(label("start message").contains("is empty"));
        open("demo");
        QVERIFY(timeline()->isVisible());
        QVERIFY(cell(0, SiteModel::Code).startsWith("self.thumbnails"));
    }
};

QTEST_MAIN(WindowTest)
#include "window_test.moc"
