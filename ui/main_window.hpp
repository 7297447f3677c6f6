#pragma once

#include <QMainWindow>

#include "ui/capture/live_controls.hpp"
#include "ui/state/opening.hpp"
#include "ui/state/run_pair.hpp"

class QLabel;
class QStackedWidget;

namespace memtide::ui {

class CapturePage;
class ComparePage;
class Page;
class StartPage;

class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    /// Unless it `remembers`, it leaves the saved layout and the list of recent captures as they are.
    explicit MainWindow(bool remembers = true);
    ~MainWindow() override;

    /// None shows the start page. Files that are not captures are imported.
    void open(const std::vector<std::filesystem::path>& paths, Taken taken = Taken::AsFits);

    Tasks& tasks() { return tasks_; }
    Session& session() { return session_; }
    RunPair& pair() { return pair_; }

private:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

    QList<QAction*> make_ways_to_begin();
    void make_menus(const QList<QAction*>& ways);
    void make_bars(const QList<QAction*>& ways);
    void open_names(const QStringList& names, Taken taken = Taken::AsFits);
    void open_from_comparison(const std::vector<std::filesystem::path>& shown);
    void choose_and_open();
    void show_opened();
    void reload();
    void save_capture();
    bool is_temporary(std::size_t side) const;
    void record_demo();
    void show_page(Page& page);
    Page& page() const;
    void show_status();
    void take_failure(const QString& reason);
    void note_recent() const;

    bool remembers_;
    Tasks tasks_;
    /// As they were last asked for.
    std::vector<std::filesystem::path> paths_;
    Taken taken_ = Taken::AsFits;
    Query<Opened> opened_{tasks_, "Reading the files", [this] { show_opened(); }};
    Session session_{tasks_};
    RunPair pair_{tasks_};
    Recordings recordings_{tasks_};
    LiveControls live_{*this, session_, recordings_};

    QStackedWidget* pages_;
    StartPage* start_ = nullptr;
    CapturePage* capture_;
    ComparePage* compare_;
    QAction* home_ = nullptr;
    QAction* save_capture_ = nullptr;
    QAction* save_plot_ = nullptr;
    QAction* save_table_ = nullptr;
    QMenu* view_menu_ = nullptr;
    QLabel* status_;
    QLabel* summary_;
};

}  // namespace memtide::ui
