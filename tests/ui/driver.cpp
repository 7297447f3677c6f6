#include "ui/driver.hpp"

#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMimeData>
#include <QPlainTextEdit>
#include <QTabBar>
#include <QTabWidget>
#include <QTextBlock>
#include <QTextBrowser>

#include "ui/compare/compare_page.hpp"
#include "ui/state/settings.hpp"
#include "ui/widgets/chip.hpp"

namespace memtide::ui {

Driver::Driver() {
    QSettings::setPath(QSettings::IniFormat, QSettings::UserScope, path("settings"));
    qputenv("XDG_DATA_HOME", path("data").toUtf8());
    qputenv("MEMTIDE_SUPPRESSIONS", path("suppressions").toUtf8());
    QApplication::instance()->installEventFilter(this);
}

bool Driver::eventFilter(QObject* watched, QEvent* event) {
    auto* view = event->type() == QEvent::Polish ? qobject_cast<ListView*>(watched) : nullptr;
    if (view != nullptr) {
        new QAbstractItemModelTester(view->model(), view->model());
    }
    return false;
}

void Driver::start_window(bool remember) {
    window.reset();
    if (!remember) {
        settings().clear();
        QFile::remove(path("suppressions"));
    }
    apply_theme(Theme::Light);
    window = std::make_unique<MainWindow>();
    window->resize(1280, 720);
    window->show();
    window->activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(window.get(), patience_ms));
}

void Driver::record(QProcess& process, const std::string& name, const QStringList& words) const {
    process.start(memtide_program(), QStringList{"run", "-o", path(name)} + words);
}

void Driver::record(const std::string& name, const QStringList& words) const {
    QProcess process;
    record(process, name, words);
    QVERIFY(process.waitForFinished(patience_ms));
    QCOMPARE(process.exitCode(), 0);
}

void Driver::open(const std::string& name) {
    drop({name});
}

void Driver::settle() {
    // A change of layout can ask for more.
    for (int round = 0; round < 2; ++round) {
        QTest::qWait(1);
        QVERIFY(QTest::qWaitFor([this] { return !window->tasks().is_busy(); }, patience_ms));
    }
}

Session& Driver::session() const {
    return window->page().session() != nullptr ? *window->page().session()
                                               : throw std::runtime_error("no run is in front");
}

RunPair& Driver::pair() const {
    return dynamic_cast<ComparePage&>(window->page()).pair();
}

QString Driver::notes() const {
    return find<QTextBrowser>("Notes").toPlainText();
}

Time Driver::share(double part) const {
    return from_seconds(to_seconds(session().overview()->run.duration) * part);
}

QStringList Driver::lane_titles() const {
    QStringList titles;
    std::ranges::transform(timeline().scene().lanes, std::back_inserter(titles), &PlotLane::title);
    return titles;
}

QStringList Driver::trace_names() const {
    QStringList names;
    for (const Trace& trace : timeline().scene().lanes.front().traces) {
        names << trace.style.name;
    }
    return names;
}

QString Driver::label(const QString& name) const {
    return find<QLabel>(name).text();
}

QString Driver::chip(const QString& name) const {
    return find(name).isVisible() ? find<Chip>(name).shown() : QString();
}

QString Driver::cell(const QString& table, int row, const QString& column) const {
    const RowModel& rows = list(table).rows();
    const auto place = std::ranges::find(rows.columns(), column, &Column::title) - rows.columns().begin();
    return rows.index(row, static_cast<int>(place)).data().toString();
}

QModelIndex Driver::row_with(const QString& table, const QString& text) const {
    const RowModel& rows = list(table).rows();
    const std::function<QModelIndex(const QModelIndex&)> search = [&](const QModelIndex& parent) {
        for (int row = 0; row < rows.rowCount(parent); ++row) {
            const QModelIndex index = rows.index(row, 0, parent);
            if (std::ranges::any_of(rows.row_at(index).cells,
                                    [&](const Cell& each) { return each.text.contains(text); })) {
                return index;
            }
            if (const QModelIndex below = search(index); below.isValid()) {
                return below;
            }
        }
        return QModelIndex();
    };
    return search({});
}

QString Driver::source_line() const {
    return find<QPlainTextEdit>("Source").textCursor().block().text();
}

int Driver::pixels_of(QWidget& widget, const QColor& colour) {
    const QImage image = widget.grab().toImage();
    int count = 0;
    for (int pixel = 0; pixel < image.width() * image.height(); ++pixel) {
        const QColor seen = image.pixelColor(pixel % image.width(), pixel / image.width());
        count += seen.saturation() > 15 && std::abs(seen.hue() - colour.hue()) < 6 ? 1 : 0;
    }
    return count;
}

void Driver::click(const QString& name) {
    auto& button = find<QAbstractButton>(name);
    // A tool bar shows a button only at its next layout.
    QVERIFY2(QTest::qWaitFor([&] { return button.isVisible() && button.isEnabled(); }, patience_ms), qPrintable(name));
    click(button, button.rect().center());
}

void Driver::click(QWidget& widget, QPoint position) {
    QTest::mouseClick(&widget, Qt::LeftButton, {}, position);
    settle();
}

void Driver::click(const QString& table, const QModelIndex& row, Qt::KeyboardModifiers modifiers) {
    ListView& view = list(table);
    QVERIFY2(view.isVisible() && row.isValid(), qPrintable(table));
    view.scrollTo(row);
    QTest::mouseClick(view.viewport(), Qt::LeftButton, modifiers, view.visualRect(row).center());
    settle();
}

void Driver::double_click(QWidget& widget, QPoint position) {
    QTest::mouseClick(&widget, Qt::LeftButton, {}, position);
    QTest::mouseDClick(&widget, Qt::LeftButton, {}, position);
    settle();
}

void Driver::click_tab(const QString& tabs, const QString& title) {
    QTabBar& bar = *find<QTabWidget>(tabs).tabBar();
    for (int tab = 0; tab < bar.count(); ++tab) {
        if (bar.tabText(tab).startsWith(title)) {
            return click(bar, bar.tabRect(tab).center());
        }
    }
    QFAIL(qPrintable(title));
}

void Driver::click_link(const QString& text) {
    auto& page = find<QTextBrowser>("Notes");
    QTextCursor place = page.document()->find(text);
    QVERIFY2(!place.isNull(), qPrintable(text));
    place.setPosition(place.selectionStart() + 1);
    page.setTextCursor(place);
    click(*page.viewport(), page.cursorRect(place).center());
}

void Driver::drag(QWidget& widget, QPoint from, QPoint to, Qt::MouseButton button) {
    QTest::mousePress(&widget, button, {}, from);
    QTest::mouseMove(&widget, (from + to) / 2);
    QTest::mouseMove(&widget, to);
    QTest::mouseRelease(&widget, button, {}, to);
    settle();
}

void Driver::drop(const std::vector<std::string>& names) {
    QList<QUrl> urls;
    for (const std::string& name : names) {
        urls << QUrl::fromLocalFile(path(name));
    }
    QMimeData data;
    data.setUrls(urls);
    const QPoint middle = window->rect().center();
    QDragEnterEvent enter(middle, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, Qt::ShiftModifier);
    QApplication::sendEvent(window.get(), &enter);
    QDropEvent release(middle, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, Qt::ShiftModifier);
    QApplication::sendEvent(window.get(), &release);
    QCOMPARE(release.dropAction(), Qt::CopyAction);
    settle();
}

void Driver::pick(const QString& name, const QString& item) {
    auto& choice = find<QComboBox>(name);
    const int wanted = choice.findText(item, Qt::MatchContains);
    for (int step = 0; step < choice.count() && choice.currentIndex() != wanted; ++step) {
        QTest::keyClick(&choice, choice.currentIndex() < wanted ? Qt::Key_Down : Qt::Key_Up);
    }
    QVERIFY2(choice.currentIndex() == wanted, qPrintable(item));
    settle();
}

void Driver::type(const QString& name, const QString& text) {
    QWidget& field = find(name);
    QTest::keyClick(&field, Qt::Key_A, Qt::ControlModifier);
    QTest::keyClick(&field, Qt::Key_Backspace);
    QTest::keyClicks(&field, text);
    settle();
}

void Driver::press(Qt::Key key, Qt::KeyboardModifiers modifiers) {
    // With no window manager, nobody else gives the focus back after a dialog.
    QWidget* top = QApplication::activeModalWidget() != nullptr ? QApplication::activeModalWidget() : window.get();
    top->activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(top, patience_ms));
    QTest::keyClick(top->focusWidget() != nullptr ? top->focusWidget() : top, key, modifiers);
    settle();
}

void Driver::visit_all_views() {
    for (int tab = 7; tab >= 0; --tab) {
        press(static_cast<Qt::Key>(Qt::Key_1 + tab), Qt::ControlModifier);
        press(static_cast<Qt::Key>(Qt::Key_4 + tab % 3), Qt::AltModifier);
    }
}

void Driver::when_asked(const std::function<void(QWidget&)>& act) {
    auto* watch = new QTimer(window.get());
    connect(watch, &QTimer::timeout, watch, [watch, act] {
        QWidget* popup = QApplication::activePopupWidget();
        if (QWidget* asking = popup != nullptr ? popup : QApplication::activeModalWidget()) {
            watch->stop();
            act(*asking);
        }
    });
    watch->start(20);
}

void Driver::when_asked_to_save(const std::string& name) {
    when_asked([this, name](QWidget& dialog) {
        auto* field = dialog.findChild<QLineEdit*>("fileNameEdit");
        // The menu that leads to it is still open.
        if (field == nullptr) {
            return when_asked_to_save(name);
        }
        field->setText(path(name));
        QTest::keyClick(field, Qt::Key_Return);
    });
}

QByteArray Driver::content_of(const std::string& name) const {
    QFile file(path(name));
    return file.open(QFile::ReadOnly) ? file.readAll() : QByteArray();
}

}  // namespace memtide::ui
