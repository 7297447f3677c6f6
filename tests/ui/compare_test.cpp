// A leak and its fix, side by side.

#include <QComboBox>

#include "ui/calls/flame_graph.hpp"
#include "ui/driver.hpp"

namespace memtide::ui {

class CompareTest : public Driver {
    Q_OBJECT

    TimePlot& before() const { return find<TimePlot>("Timeline before"); }
    TimePlot& after() const { return find<TimePlot>("Timeline after"); }
    const analysis::Comparison& comparison() const { return *pair().comparison(); }
    QString top(const QString& column) const { return cell("Change by line", 0, column); }

    void record_job(const std::string& name, const std::string& head) {
        const std::string job =
            folder.write(name + " code/job.py", "import collections, time, memtide\n" + head +
                                                    "table = b't' * (40 << 20)\n"
                                                    "for step in range(100):\n"
                                                    "    if step % 50 == 0: memtide.mark(f'epoch {step // 50}')\n"
                                                    "    kept.append(b'x' * (2 << 20))\n"
                                                    "    memtide.step()\n"
                                                    "    time.sleep(0.05)\n");
        record(name, {python, job.c_str()});
    }

private slots:
    void initTestCase() {
        record_job("leaky", "kept = []\n");
        record_job("fixed", "time.sleep(1)\n# Bounded.\nkept = collections.deque(maxlen=2)\n");
    }

    void init() {
        start_window();
        drop({"fixed", "leaky"});
    }

    void cleanup() { window.reset(); }

    void one_sentence_says_what_the_fix_did() {
        QCOMPARE(window->size(), QSize(1280, 720));
        QVERIFY2(notes().startsWith("The leak at job.py:6 (in kept) is gone; peak fell"), qPrintable(notes()));
        QCOMPARE(top("Line"), "job.py:8");
        QCOMPARE(label("Verdict"), "Fixed");
        QVERIFY(source_line().contains("kept.append"));
        QVERIFY(top("Change").startsWith("-1"));
        const RowModel& sites = list("Change by line").rows();
        QVERIFY(!sites.row_at(sites.index(0, 0)).muted && sites.row_at(row_with("Change by line", "table = ")).muted);
        QCOMPARE(cell("Change by kind", 2, "Kind"), "Python objects");
        QVERIFY(cell("Change by kind", 2, "Change").startsWith("-1"));
        QVERIFY2(notes().contains("2 − kept = []") && notes().contains("4 + kept = collections.deque"),
                 qPrintable(notes()));
        QVERIFY(notes().contains("Stable.") && !notes().contains("fixed code"));
        click_link("What else differed");
        QVERIFY(notes().contains("fixed code"));
        click_tab("Detail", "Variables");
        QCOMPARE(cell("Change by variable", 0, "Variable"), "job:kept");
        QVERIFY(cell("Change by variable", 0, "Change").startsWith("-1"));
        QCOMPARE(row_with("Change by variable", "items in").siblingAtColumn(3).data().toString(), "–");
    }

    void the_axes_are_linked() {
        pick("Arrangement", "Side by side");
        const Viewport& port = before().viewport();
        const TimeRange all = port.view();
        QVERIFY(after().scene().lanes.front().least_height > 200 * mib);
        const QPoint point = after().position_of(all.to / 2);
        QWheelEvent wheel(point, after().mapToGlobal(point), {}, {0, 600}, Qt::NoButton, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(&after(), &wheel);
        settle();
        QVERIFY(port.view().length() < all.length() / 3);
        QVERIFY(std::abs(before().position_of(port.view().to).x() - before().horizontal_extent().second) < 3);
        click("Back");
        QVERIFY(port.view() == all);

        pick("Arrangement", "Overlaid");
        QVERIFY(!after().isVisible());
        QVERIFY(pixels_of(before(), before_colour()) > 5'000 && pixels_of(before(), after_colour()) > 500);
        when_asked_to_save("both.png");
        press(Qt::Key_S, Qt::ControlModifier);
        QVERIFY(!QImage(path("both.png")).isNull());
    }

    void runs_are_aligned_by_mark_or_by_step() {
        const auto second_mark = [](const TimePlot& plot) { return plot.scene().marks.at(1).time; };
        QVERIFY(second_mark(after()) != second_mark(before()));
        pick("Alignment", "epoch 1");
        QVERIFY(second_mark(before()) == Time{} && second_mark(after()) == Time{});
        pick("Alignment", "by step");
        click(before(), before().position_of(std::chrono::seconds(30)));
        QVERIFY(chip("Range chip").startsWith("At "));
        // 2 MiB at each of 30 steps, as of the snapshot before.
        const std::int64_t leaked = comparison().sites.front().tally.before.bytes;
        QVERIFY(leaked > 30 * mib && leaked < 66 * mib);
        drag(before(), before().position_of(std::chrono::seconds(40)), before().position_of(std::chrono::seconds(80)));
        const std::int64_t gained = comparison().sites.front().tally.before.bytes;
        QVERIFY(chip("Range chip").startsWith("Growth") && gained > 50 * mib && gained < 110 * mib);
        click("Range chip");
        QVERIFY(comparison().sites.front().tally.before.bytes > 150 * mib);
        click("Swap");
        QCOMPARE(find<QComboBox>("Alignment").currentText(), "Aligned by step");
    }

    void the_flame_graph_shows_the_direction_and_swapping_turns_it() {
        press(Qt::Key_3, Qt::ControlModifier);
        auto& graph = find<FlameGraph>("Differential flame graph");
        QVERIFY(pixels_of(graph, growth_colour(-1)) > 10 * pixels_of(graph, growth_colour(1)) + 10'000);
        click("Swap");
        QVERIFY(pixels_of(graph, growth_colour(1)) > 10 * pixels_of(graph, growth_colour(-1)) + 10'000);
        QVERIFY(notes().startsWith("The leak at job.py:6 (in kept) is new"));
    }

    void changes_are_filtered_and_grouped() {
        type("Filter", "table =");
        QCOMPARE(top("Change"), "0 B");
        press(Qt::Key_Escape);
        pick("Group by", "By file");
        QCOMPARE(top("Line"), "job.py");
    }

    void two_are_chosen_from_the_start_page() {
        click("Open after");
        QVERIFY(verdict().startsWith("Stable"));
        open("leaky");
        click(find("Runs"), {10, 10});
        click("Recent captures", row_with("Recent captures", "leaky"));
        click("Recent captures", row_with("Recent captures", "fixed"), Qt::ControlModifier);
        click("Compare selected");
        QVERIFY(notes().contains("is gone"));

        click(find("Runs"), {10, 10});
        click("Start: Compare");
        QCOMPARE(find<QComboBox>("Before").currentText(), path("leaky"));
        type("After", path("missing"));
        click("Start comparing");
        QVERIFY(label("Failure").startsWith("After: there is no file"));
        type("After", path("leaky"));
        click("Start comparing");
        QVERIFY(before().isVisible() && notes().contains("job.py:6") && !notes().contains("gone"));
    }

    void a_bad_file_is_named() {
        folder.write("notes", "This is no capture, though it is long enough to be taken for one.");
        drop({"leaky", "notes"});
        QVERIFY(find("Window failure").isVisible() && label("Window failure").contains(path("notes")));
        QVERIFY(before().isVisible());
    }
};

std::unique_ptr<QObject> make_compare_test() {
    return std::make_unique<CompareTest>();
}

}  // namespace memtide::ui

#include "compare_test.moc"
