#pragma once

#include <QMainWindow>

#include "ui/session.hpp"

class QLabel;
class QStackedWidget;

namespace memtide::ui {

class Timeline;

class MainWindow : public QMainWindow {
public:
    MainWindow();
    ~MainWindow() override;

    Session& session() { return session_; }

private:
    QWidget* make_start_page();
    QWidget* make_capture_page();
    void make_actions();
    void choose_file();
    void show_status();

    Session session_;
    QStackedWidget* pages_;
    QLabel* start_message_;
    QLabel* status_;
    Timeline* timeline_ = nullptr;
    /// Those that need an open capture.
    QList<QAction*> view_actions_;
};

}  // namespace memtide::ui
