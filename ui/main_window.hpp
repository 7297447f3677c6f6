#pragma once

#include <QMainWindow>

#include "ui/live_controls.hpp"
#include "ui/sharing.hpp"
#include "ui/state/opening.hpp"
#include "ui/state/run_pair.hpp"

class QLabel;
class QStackedWidget;
class QTabBar;

namespace memtide::ui {

class CapturePage;
class Page;

/// The start page and any number of runs and comparisons, each in a tab.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    /// Unless it `remembers`, it leaves the saved layout and the list of recent captures as they are.
    explicit MainWindow(bool remembers = true);
    ~MainWindow() override;

    /// In a tab of their own, once they have been read. Files that are not captures are imported.
    void open(const std::vector<std::filesystem::path>& paths, Taken taken = Taken::AsFits);

    Tasks& tasks() { return tasks_; }
    Page& page() const;

private:
    struct Tab {
        Page* page = nullptr;
        /// As they were asked for, and what was made of them.
        std::vector<std::filesystem::path> files;
        Opened opened;
    };

    void closeEvent(QCloseEvent* event) override;
    bool focusNextPrevChild(bool next) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

    QList<QAction*> make_ways_to_begin();
    void make_menus(const QList<QAction*>& ways);
    QLayout* make_top_bar();
    void show_failure_line(const QString& reason);
    void show_status();
    void start(const Invocation& invocation);
    void run_again();

    void open_names(const QStringList& names, Taken taken = Taken::AsFits);
    void choose_and_open();
    void reload();

    void show_opened(Tab tab);
    void add_run(Tab tab);
    void add_comparison(Tab tab, const std::optional<Both<analysis::Period>>& periods = {});
    void add_tab(Tab tab, const QString& title);
    void close_tab(int index);
    void follow_tab();
    void find_run_before(CapturePage& page, const Tab& tab);
    void note_recent(std::span<const std::filesystem::path> files, const RunInfo& run,
                     const analysis::Diagnosis& diagnosis) const;

    bool remembers_;
    Tasks tasks_;
    /// In the order of the bar. The first is the start page.
    std::vector<Tab> tabs_;
    Query<Tab> opening_{tasks_, "Reading the files", [this] {
                            if (const auto tab = opening_.answer()) {
                                opening_.clear();
                                show_opened(*tab);
                            }
                        }};
    Recordings recordings_{tasks_};
    LiveControls live_{*this, recordings_};
    Sharing sharing_{*this, tasks_};

    QTabBar* bar_;
    QStackedWidget* pages_;
    QAction* close_tab_ = nullptr;
    QAction* run_again_ = nullptr;
    QMenu* view_menu_ = nullptr;
    QLabel* status_;
    QLabel* failure_;
};

}  // namespace memtide::ui
