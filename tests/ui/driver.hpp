#pragma once

#include <QAbstractButton>
#include <QApplication>
#include <QProcess>
#include <QTest>

#include "support/temporary_folder.hpp"
#include "ui/main_window.hpp"
#include "ui/plot/time_plot.hpp"
#include "ui/widgets/list_view.hpp"

#define EVENTUALLY(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, patience_ms)

namespace memtide::ui {

constexpr int patience_ms = 60'000;

/// Works the real window with mouse and key events. Widgets are found by the names that a screen reader would say.
/// Every model that comes into sight, in dialogs too, is put under QAbstractItemModelTester.
class Driver : public QObject {
public:
    Driver();

protected:
    /// With no settings left from before, unless it is to `remember`.
    void start_window(bool remember = false);
    QString path(const std::string& name) const { return (folder / name).c_str(); }
    void record(QProcess& process, const std::string& name, const QStringList& words) const;
    void record(const std::string& name, const QStringList& words) const;
    void open(const std::string& name);
    /// Until no question is open.
    void settle();

    /// In the dialog, if one is open, and in sight if possible. Throws if there is none.
    template <class Widget = QWidget>
    Widget& find(const QString& name) const {
        QWidget* dialog = QApplication::activeModalWidget();
        QList<QWidget*> named = (dialog != nullptr ? dialog : window.get())->findChildren<QWidget*>(name);
        std::stable_partition(named.begin(), named.end(),
                              [this](const QWidget* each) { return window->page().isAncestorOf(each); });
        std::stable_partition(named.begin(), named.end(), [](const QWidget* each) { return each->isVisible(); });
        for (QWidget* each : named) {
            if (auto* found = dynamic_cast<Widget*>(each)) {
                return *found;
            }
        }
        throw std::runtime_error("there is no " + name.toStdString());
    }
    /// Both are those of the tab in front, and throw if it has none.
    Session& session() const;
    RunPair& pair() const;
    QString notes() const;
    /// All that the banner and the inspector say.
    QString verdict() const { return label("Verdict") + ' ' + label("Verdict figure") + '\n' + notes(); }
    TimePlot& timeline() const { return find<TimePlot>("Timeline"); }
    /// Both take a part of the run's duration.
    Time share(double part) const;
    QPoint point_at(double part) const { return timeline().position_of(share(part)); }
    QStringList lane_titles() const;
    QStringList trace_names() const;
    ListView& list(const QString& name) const { return find<ListView>(name); }
    QString label(const QString& name) const;
    QString chip(const QString& name) const;
    QString cell(const QString& table, int row, const QString& column) const;
    /// The first row, at any depth, with the text in one of its cells.
    QModelIndex row_with(const QString& table, const QString& text) const;
    QString source_line() const;
    static int pixels_of(QWidget& widget, const QColor& colour);

    void click(const QString& name);
    void click(QWidget& widget, QPoint position);
    void click(const QString& table, const QModelIndex& row, Qt::KeyboardModifiers modifiers = {});
    void double_click(QWidget& widget, QPoint position);
    void click_tab(const QString& tabs, const QString& title);
    /// The first in the notes with that text.
    void click_link(const QString& text);
    void drag(QWidget& widget, QPoint from, QPoint to, Qt::MouseButton button = Qt::LeftButton);
    void drop(const std::vector<std::string>& names);
    /// From a combo box's list.
    void pick(const QString& name, const QString& item);
    /// Replaces what is there.
    void type(const QString& name, const QString& text);
    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {});
    void visit_all_views();
    /// Does `act` in the next dialog or menu that opens. Call it first, since opening one may not return.
    void when_asked(const std::function<void(QWidget&)>& act);
    void when_asked_to_save(const std::string& name);
    QByteArray content_of(const std::string& name) const;

    test::TemporaryFolder folder;
    std::unique_ptr<MainWindow> window;
    QString python = qEnvironmentVariable("PYTHON");

private:
    bool eventFilter(QObject* watched, QEvent* event) override;
};

std::unique_ptr<QObject> make_capture_test();
std::unique_ptr<QObject> make_jobs_test();
std::unique_ptr<QObject> make_live_test();
std::unique_ptr<QObject> make_compare_test();
std::unique_ptr<QObject> make_files_test();
std::unique_ptr<QObject> make_tasks_test();

}  // namespace memtide::ui
