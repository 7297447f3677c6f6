// The views of a saved capture.

#include <QClipboard>
#include <QHeaderView>
#include <QSemaphore>
#include <QSplitter>
#include <QTabBar>
#include <QTabWidget>
#include <QTextBlock>
#include <QXmlStreamReader>

#include "ui/calls/flame_graph.hpp"
#include "ui/driver.hpp"
#include "ui/source/source_page.hpp"
#include "ui/state/settings.hpp"

namespace memtide::ui {

class CaptureTest : public Driver {
    Q_OBJECT

    TimeRange view() const { return timeline().viewport().view(); }
    bool is_near(Time actual, Time expected) const { return std::chrono::abs(actual - expected) < share(0.005); }
    QString top_code() const { return cell("Lines", 0, "Code"); }

    void show_calls(const QString& view) {
        click_tab("Detail", "Calls");
        click_tab("Call views", view);
    }

    QPoint box_of(const QString& name) const {
        const auto& graph = find<FlameGraph>("Flame graph");
        const auto box = std::ranges::find_if(
            graph.boxes(), [&](const FlameGraph::Box& each) { return graph.name_of(each.node).startsWith(name); });
        return box != graph.boxes().end() ? box->area.center().toPoint() : throw std::runtime_error("no such box");
    }

private slots:
    void initTestCase() { record("demo", {"--keep-output", python, qEnvironmentVariable("DEMO"), "100"}); }

    void init() {
        start_window();
        open("demo");
    }

    void cleanup() { window.reset(); }

    void opens_on_the_answer() {
        QCOMPARE(window->size(), QSize(1280, 720));
        QVERIFY(verdict().contains("Leak") && verdict().contains("Gallery.serve"));
        QVERIFY(label("Verdict figure").contains("per step") && label("Caption 1") == "Peak");
        QVERIFY2(timeline().height() - 3 * window->fontMetrics().height() / 2 >= window->height() * 2 / 5,
                 qPrintable(QString::number(timeline().height())));
        QCOMPARE(list("Lines").header()->count() - list("Lines").header()->hiddenSectionCount(), 4);
        QVERIFY(row_with("Lines", "within the noise").isValid() && row_with("Lines", "import ").parent().isValid());
        QVERIFY(label("Status").contains("exited with 0"));
        QVERIFY(source_line().contains("thumbnail = response"));
        const auto& source = find<SourcePage>("Source");
        QCOMPARE(source.size_text(source.textCursor().blockNumber()), cell("Lines", 0, "Growth"));
        QVERIFY(!source.textCursor().block().next().layout()->formats().isEmpty());
        QVERIFY(pixels_of(timeline(), growth_colour(1)) > 10'000);
        QVERIFY(lane_titles().size() == 1 && trace_names().size() <= 7 &&
                trace_names().contains(cell("Lines", 0, "Line")));
        const std::vector<double> trend = list("Lines").rows().cell_at(list("Lines").rows().index(0, 2)).trend;
        QVERIFY(trend.size() > 10 && trend.front() < 0.5 && trend.back() > 0.95);
    }

    void dragging_over_the_growth_leads_to_the_guilty_line() {
        drag(timeline(), point_at(0.85), point_at(0.15));
        const TimeRange range = session().report()->query.range;
        QVERIFY(is_near(range.from, share(0.15)) && is_near(range.to, share(0.85)));
        QVERIFY(top_code().startsWith("thumbnail ="));

        click("Lines", row_with("Lines", "frame = mmap"));
        QVERIFY(source_line().contains("frame = mmap.mmap"));
        click("Lines", row_with("Lines", "thumbnail ="));
        click_tab("Code", "Stack");
        click("Stack", row_with("Stack", "main"));
        QVERIFY(source_line().contains("gallery.serve("));
        QVERIFY(list("Stack").rows().hasChildren(row_with("Stack", " frames")));
    }

    void the_holder_is_named_and_leads_to_the_line_that_keeps() {
        QVERIFY(verdict().contains("gallery.thumbnails"));
        click("Go to the line");
        QVERIFY(source_line().contains("self.thumbnails[number] ="));
        click("Lines", row_with("Lines", "frame = mmap"));
        click_link(session().diagnosis()->findings.front().holder->row.kept_at->place.function.c_str());
        QVERIFY(source_line().contains("self.thumbnails[number] ="));
        click("Lines", row_with("Lines", "frame = mmap"));
        press(Qt::Key_2, Qt::ControlModifier);
        const QModelIndex holder = row_with("Variables", "image_service.main:gallery.thumbnails");
        QCOMPARE(holder.parent().data().toString(), "Growing");
        QVERIFY(holder.siblingAtColumn(1).data().toString().startsWith("dict of"));
        QCOMPARE(list("Variables").rows().index(0, 0, row_with("Variables", "By Python type")).data().toString(),
                 "bytes");
        const std::vector<double> trend = list("Variables").rows().cell_at(holder.siblingAtColumn(2)).trend;
        QVERIFY(std::ranges::is_sorted(trend) && trend.front() < 1);
        QCOMPARE(trend.back(), 1.0);
        click("Variables", holder);
        QVERIFY(source_line().contains("self.thumbnails[number] ="));
    }

    void clicking_shows_a_moment_and_escape_goes_back() {
        const TimeRange steady = session().report()->query.range;
        drag(timeline(), point_at(0.5), point_at(0.5) + QPoint(2, 0));
        QVERIFY(chip("Range chip").startsWith("At "));
        QVERIFY(list("Lines").isColumnHidden(3));
        const Bytes earlier = session().report()->table.total.live;
        press(Qt::Key_P);
        QVERIFY(chip("Range chip").startsWith("Peak") && session().report()->table.total.live > earlier);
        press(Qt::Key_Escape);
        QVERIFY(session().report()->query.range == steady);
    }

    void zooming_and_panning_have_a_history() {
        const TimeRange all = view();
        const QPoint point = point_at(0.4);
        QWheelEvent wheel(point, timeline().mapToGlobal(point), {}, {0, 600}, Qt::NoButton, {}, Qt::NoScrollPhase,
                          false);
        QApplication::sendEvent(&timeline(), &wheel);
        const TimeRange zoomed = view();
        QVERIFY(zoomed.length() < all.length() / 3);
        QVERIFY(std::abs(point_at(0.4).x() - point.x()) < 8);

        drag(timeline(), point, point - QPoint(200, 0), Qt::RightButton);
        QVERIFY(view().length() == zoomed.length() && view().from > zoomed.from);
        press(Qt::Key_Left, Qt::AltModifier);
        QVERIFY(view() == zoomed);
        click("Back");
        QVERIFY(view() == all);
        click("Forward");
        QVERIFY(view() == zoomed);

        QWidget& strip = find("Overview");
        click(strip, {strip.width() * 4 / 5, strip.height() / 2});
        QVERIFY(view().from > zoomed.to);
        press(Qt::Key_0);
        QVERIFY(view() == all);
    }

    void the_timeline_stacks_and_counts_in_other_ways() {
        const auto read_out = [&] {
            QMouseEvent move(QEvent::MouseMove, point_at(0.6), timeline().mapToGlobal(point_at(0.6)), Qt::NoButton,
                             Qt::NoButton, {});
            QApplication::sendEvent(&timeline(), &move);
            return timeline().read_out();
        };
        QCOMPARE(read_out().filter(QRegularExpression("^(Footprint|other) [0-9]")).size(), 2);
        pick("Time axis", "Steps");
        QVERIFY(read_out().front().contains(QRegularExpression("step [0-9]{2}")));
        pick("Time axis", "Clock");
        QVERIFY(read_out().front().contains(QRegularExpression("^[0-9]{4}-[0-9]{2}-")));
        pick("Stack by", "By process");
        QCOMPARE(trace_names().filter("workers").size(), 1);
        pick("Stack by", "By kind");
        QVERIFY(trace_names().contains("Python objects") && trace_names().size() <= 7);
    }

    void a_track_opens_as_a_lane_and_closes_again() {
        click("Tracks", row_with("Tracks", "Shared memory").siblingAtColumn(2));
        QCOMPARE(lane_titles().mid(1), QStringList{"Shared memory"});
        press(Qt::Key_Return);
        QCOMPARE(lane_titles().size(), 1);
    }

    void any_region_is_maximised() {
        const QSize usual = list("Lines").size();
        click("Maximise detail");
        QVERIFY(!timeline().isVisible() && list("Lines").height() > 500 && list("Lines").width() == 1280);
        press(Qt::Key_1, Qt::AltModifier);
        QVERIFY(!list("Lines").isVisible() && timeline().height() > 450);
        press(Qt::Key_1, Qt::AltModifier);
        QCOMPARE(list("Lines").size(), usual);
    }

    void every_part_of_the_selection_is_a_chip() {
        const std::size_t all = session().report()->table.site_count;
        click("Tracks", row_with("Tracks", "workers"));
        QCOMPARE(chip("Process chip"), "2 processes");
        window->findChild<QAction*>("All columns")->trigger();
        settle();
        const QHeaderView& header = *list("Lines").header();
        click(*header.viewport(), {header.sectionViewportPosition(9) + 30, 5});
        pick("Group by", "By function");
        QCOMPARE(top_code(), "decode_images");
        click("Process chip");
        QVERIFY(!list("Tracks").selectionModel()->hasSelection());
        pick("Group by", "By line");
        pick("Measure", "Growth");

        click_tab("Detail", "Kinds");
        click("Kinds", row_with("Kinds", "Shared"));
        QCOMPARE(chip("Category chip"), "Shared");
        QVERIFY(top_code().startsWith("frame = mmap") && !row_with("Lines", "thumbnail =").isValid());
        type("Filter", "THUMBNAIL =");
        QVERIFY(!list("Lines").explanation().isEmpty());
        click("Category chip");
        QCOMPARE(list("Lines").rows().rowCount(), 1);
        press(Qt::Key_Escape);
        QCOMPARE(session().report()->table.site_count, all);
        QCOMPARE(chip("Process chip") + chip("Category chip"), "");
    }

    void the_flame_graph_zooms_and_searches() {
        pick("Measure", "Live");
        show_calls("Flame");
        auto& graph = find<FlameGraph>("Flame graph");
        click(graph, box_of("main"));
        QVERIFY(source_line().contains("gallery.serve("));
        press(Qt::Key_Down);
        QVERIFY(session().code().focus()->name.startsWith("Gallery.serve"));
        type("Search calls", "gallery");
        QVERIFY(graph.share_found() > 0.5 && graph.share_found() < 0.99);

        double_click(graph, box_of("Gallery.serve"));
        QVERIFY(graph.name_of(graph.boxes().front().node).startsWith("Gallery.serve"));
        QCOMPARE(label("Share found"), "100.0% found");
        pick("Measure", "At peak");
        QVERIFY(graph.name_of(graph.trail().back()).startsWith("Gallery.serve"));
        click("Breadcrumb 3");
        QVERIFY(graph.name_of(graph.trail().back()).startsWith("main"));
        click("Breadcrumb 1");
        QCOMPARE(graph.trail().size(), 1U);

        const std::size_t folded = graph.boxes().size();
        click(find("Fold libraries"), {8, 10});
        QVERIFY(graph.boxes().size() > folded);
    }

    void trees_and_neighbours_lead_from_call_to_call() {
        show_calls("Tree");
        const QModelIndex serve = row_with("Call tree", "Gallery.serve");
        QVERIFY(serve.parent().data().toString().startsWith("main") && list("Call tree").isExpanded(serve.parent()));
        click(find("Bottom-up"), {8, 10});
        QVERIFY(row_with("Call tree", "main  ").parent().data().toString().startsWith("Gallery.serve"));

        show_calls("Callers");
        QCOMPARE(cell("Callers", 0, "Callers"), "main");
        QCOMPARE(cell("Callers", 0, "Size"), label("Function").section(": ", 1).section(" with", 0, 0));
        double_click(*list("Callers").viewport(), list("Callers").visualRect(row_with("Callers", "main")).center());
        QVERIFY(label("Function").startsWith("main in"));
        QCOMPARE(cell("Callees", 0, "Callees"), "Gallery.serve");
        QVERIFY(source_line().contains("gallery.serve("));
    }

    void churn_is_told_from_survivors() {
        pick("Measure", "Allocated");
        click("Lines", row_with("Lines", "sharpened = "));
        click_tab("Code", "Blocks");
        QVERIFY(label("Churn or survivors").contains("Churn"));
        // Now and then one of a line's small objects is sampled too, and stands for thousands.
        const QModelIndex large = row_with("Blocks", "4.00 MiB to 8.00 MiB");
        QCOMPARE(large.siblingAtColumn(1).data().toString(), "100");
        QVERIFY(list("Blocks").rows().cell_at(large.siblingAtColumn(2)).bar > 0.95);
        click("Lines", row_with("Lines", "thumbnail ="));
        click_tab("Code", "Blocks");
        QVERIFY2(label("Churn or survivors").contains("survivors", Qt::CaseInsensitive),
                 qPrintable(label("Churn or survivors")));
    }

    void segments_and_output_are_linked_to_time() {
        click_tab("Detail", "Shared");
        QCOMPARE(list("Shared segments").rows().rowCount(), 2);
        QCOMPARE(cell("Shared segments", 0, "Size"), "6.00 MiB");
        click_tab("Detail", "Output");
        click("Output", row_with("Output", "image 10 of"));
        const auto cursor = timeline().scene().cursor;
        QVERIFY(cursor > Time{});
        click("Output", row_with("Output", "served 100"), Qt::ShiftModifier);
        list("Output").setFocus();
        press(Qt::Key_Return);
        QVERIFY(session().report()->query.range.from == cursor);
        drag(timeline(), point_at(0), point_at(0.01));
        QVERIFY(list("Output").rows().row_at(row_with("Output", "served 100")).muted);
    }

    void delete_hides_a_line_in_this_view_alone() {
        list("Lines").setFocus();
        press(Qt::Key_Delete);
        QVERIFY(!row_with("Lines", "thumbnail =").isValid() && chip("Hidden sites chip").endsWith("MiB hidden"));
        QVERIFY(label("Verdict") == "Leak" && content_of("suppressions").isEmpty());
        press(Qt::Key_Z, Qt::ControlModifier);
        QVERIFY(top_code().startsWith("thumbnail ="));
    }

    void a_line_can_be_hidden_from_the_command_line_too() {
        window->findChild<QAction*>("Hide in every capture")->trigger();
        settle();
        QVERIFY(!row_with("Lines", "thumbnail =").isValid() && !verdict().contains("Gallery.serve"));
        QVERIFY(chip("Hidden sites chip").endsWith("MiB hidden"));
        QProcess report;
        report.start(memtide_program(), {"report", path("demo"), "--sort", "live"});
        QVERIFY(report.waitForFinished(patience_ms));
        const QByteArray text = report.readAll();
        QVERIFY(text.contains("frame = mmap") && !text.contains("thumbnail ="));

        click("Hidden sites chip");
        QVERIFY(top_code().startsWith("thumbnail ="));
        click("Hidden sites chip");
        window->findChild<QAction*>("Hidden sites")->trigger();
        QVERIFY(row_with("Suppressions", "Gallery.serve").isValid());
        click("Show again");
        QCOMPARE(list("Suppressions").rows().rowCount(), 0);
        press(Qt::Key_Escape);
        QVERIFY(top_code().startsWith("thumbnail ="));
    }

    void rows_and_plots_can_be_taken_away() {
        list("Lines").setFocus();
        press(Qt::Key_C, Qt::ControlModifier);
        QVERIFY(QApplication::clipboard()->text().contains("\tthumbnail ="));
        QVERIFY(QApplication::clipboard()->text().startsWith("Line\tCode\tGrowth\n"));
        when_asked_to_save("sites.csv");
        press(Qt::Key_S, Qt::ControlModifier | Qt::ShiftModifier);
        const QByteArray growth =
            QByteArray::number(qint64{session().report()->table.sites.front().sizes.growth.count});
        QVERIFY(content_of("sites.csv").split('\n').value(1).contains(',' + growth + '\r'));

        when_asked_to_save("plot.png");
        press(Qt::Key_S, Qt::ControlModifier);
        QCOMPARE(QImage(path("plot.png")).size(), timeline().size() * 2);
        when_asked_to_save("plot.svg");
        press(Qt::Key_S, Qt::ControlModifier);
        QXmlStreamReader svg(content_of("plot.svg"));
        QVERIFY(svg.readNextStartElement());
        QVERIFY(svg.readElementText(QXmlStreamReader::IncludeChildElements).contains("Footprint"));
        QVERIFY(!svg.hasError());
    }

    void a_bad_file_is_explained_and_a_recent_one_opens() {
        folder.write("empty", "");
        open("empty");
        QVERIFY(find("Window failure").isVisible() && label("Window failure").contains("is empty"));
        QVERIFY(timeline().isVisible() && top_code().startsWith("thumbnail ="));
        press(Qt::Key_W, Qt::ControlModifier);
        QCOMPARE(list("Recent captures").rows().rowCount(), 1);
        QCOMPARE(cell("Recent captures", 0, "Verdict"), "Growing");
        click("Recent captures", row_with("Recent captures", "demo"));
        click("Open selected");
        QVERIFY(timeline().isVisible() && top_code().startsWith("thumbnail ="));
    }

    void wrong_values_in_a_capture_never_crash_a_view() {
        const QString tests = qEnvironmentVariable("TESTS");
        const int rounds = std::max(25, qEnvironmentVariableIntValue("DAMAGED_CAPTURES"));
        int opened = 0;
        for (int seed = 0; seed < rounds; ++seed) {
            QProcess damage;
            damage.start(python, {tests + "/programs/damage.py", tests + "/fixtures/format-4.memtide", path("damaged"),
                                  QString::number(seed)});
            QVERIFY(damage.waitForFinished(patience_ms) && damage.exitCode() == 0);
            qInfo() << damage.readAll().trimmed();
            open("damaged");
            opened += session().path().filename() == "damaged" && list("Lines").rows().rowCount() > 0 ? 1 : 0;
            visit_all_views();
            drop({"demo", "damaged"});
            while (find<QTabBar>("Runs").count() > 2) {
                press(Qt::Key_W, Qt::ControlModifier);
            }
        }
        QVERIFY(opened > rounds / 2 && opened < rounds);
    }

    void long_work_shows_and_can_be_cancelled() {
        Query<int> slow(window->tasks(), "Counting", [] {});
        slow.ask([](const std::stop_token& stop) {
            QSemaphore given_up;
            const std::stop_callback wake(stop, [&] { given_up.release(); });
            given_up.acquire();
            return 0;
        });
        EVENTUALLY(find("Progress").isVisible());
        QCOMPARE(label("Work"), "Counting…");
        session().selection().select_peak();
        QTest::mouseClick(&find("Cancel"), Qt::LeftButton);
        QVERIFY(!window->tasks().is_busy() && !slow.answer());
        QVERIFY(list("Lines").explanation().startsWith("Cancelled"));
        press(Qt::Key_F5);
        QVERIFY(list("Lines").rows().rowCount() > 0);
    }

    void layout_and_theme_are_remembered() {
        QSplitter& splitter = find<QSplitter>("Inspector and the rest");
        const int before = splitter.sizes().front();
        drag(*splitter.handle(1), {1, 50}, {-59, 50});
        const int width = splitter.sizes().front();
        QVERIFY(width < before - 20);
        const QList<QAction*> actions = window->findChildren<QAction*>();
        (*std::ranges::find(actions, "&Dark", &QAction::text))->trigger();
        settle();
        QVERIFY(timeline().grab().toImage().pixelColor(2, 2).lightness() < 60);
        QCOMPARE(settings().value("theme"), "Dark");
        QVERIFY(window->close());
        start_window(true);
        open("demo");
        QVERIFY(std::abs(find<QSplitter>("Inspector and the rest").sizes().front() - width) < 3);
    }

    void whatever_takes_the_focus_has_a_name() {
        for (QWidget* each : window->findChildren<QWidget*>()) {
            const bool inner = each->parentWidget()->inherits("QComboBoxPrivateContainer") ||
                               each->inherits("QTabBar") || each->parentWidget()->inherits("QTabBar") ||
                               each->objectName().startsWith("qt_");
            if ((each->focusPolicy() & Qt::TabFocus) != 0 && each->focusProxy() == nullptr && !inner) {
                QVERIFY2(!each->accessibleName().isEmpty(), each->metaObject()->className());
            }
        }
    }
};

std::unique_ptr<QObject> make_capture_test() {
    return std::make_unique<CaptureTest>();
}

}  // namespace memtide::ui

#include "capture_test.moc"
