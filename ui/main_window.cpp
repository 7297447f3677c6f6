#include "ui/main_window.hpp"

#include <QCloseEvent>
#include <QMenuBar>
#include <QRegularExpression>
#include <QStackedWidget>
#include <QTabBar>

#include "analysis/queries/describe.hpp"
#include "model/error.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/icons.hpp"
#include "ui/layout.hpp"
#include "ui/menus.hpp"
#include "ui/source/editor.hpp"
#include "ui/start/choose_captures.hpp"
#include "ui/start/job_dialog.hpp"
#include "ui/start/start_page.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"
#include "ui/widgets/progress_bar.hpp"
#include "ui/widgets/tab_stops.hpp"

namespace memtide::ui {
namespace {

enum Way { Launch, Attach, Open, Compare, Demo };

}  // namespace

MainWindow::MainWindow(bool remembers)
    : remembers_(remembers),
      bar_(new QTabBar),
      pages_(new QStackedWidget),
      status_(make_label("Status")),
      failure_(make_failure_label("Window failure")) {
    setWindowIcon(application_icon());
    setContextMenuPolicy(Qt::NoContextMenu);
    setAcceptDrops(true);
    const QList<QAction*> ways = make_ways_to_begin();
    make_menus(ways);
    failure_->setContentsMargins(16, 8, 16, 8);
    setCentralWidget(new QWidget);
    lay_out(*centralWidget(), make_top_bar(), pages_);
    static_cast<QBoxLayout*>(centralWidget()->layout())->insertWidget(1, failure_);

    auto* start = new StartPage(ways);
    connect(start, &StartPage::captures_chosen, this, &MainWindow::open_names);
    connect(bar_, &QTabBar::currentChanged, this, &MainWindow::follow_tab);
    connect(&recordings_, &Recordings::began, this, [this](const QString& capture) { open_names({capture}); });
    connect(&recordings_, &Recordings::job_finished, this, &MainWindow::show_status);
    connect(&tasks_, &Tasks::cancelled, this, &MainWindow::show_status, Qt::QueuedConnection);
    connect(&tasks_, &Tasks::failed, this, &MainWindow::show_failure_line);
    add_tab({start}, "Start");
}

MainWindow::~MainWindow() {
    // They refer to the tasks, which would otherwise go first.
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    delete centralWidget();
}

QList<QAction*> MainWindow::make_ways_to_begin() {
    const auto way = [this](const ActionText& text, const std::function<void()>& act) {
        QAction* action = make_action(*this, text, act);
        action->setWhatsThis(text.help);
        return action;
    };
    return {
        way({"&Launch…", {QKeySequence::New}, "Start a command and watch its memory as it runs", icon_of(Icon::Launch)},
            [this] { open_launch_dialog(*this, recordings_); }),
        way({"&Attach…",
             {Qt::CTRL | Qt::Key_T},
             "Watch a job or a notebook that is running already",
             icon_of(Icon::Attach)},
            [this] { open_attach_dialog(*this, recordings_); }),
        way({"&Open…",
             {QKeySequence::Open},
             "Look at a capture, a log or another profiler's files",
             icon_of(Icon::Open)},
            [this] { choose_and_open(); }),
        way({"&Compare…", {Qt::CTRL | Qt::Key_D}, "See what a fix or an upgrade has changed", icon_of(Icon::Compare)},
            [this] {
                open_compare_dialog(*this, [this](const QStringList& names) { open_names(names, Taken::Compared); });
            }),
        way({"&Demo", {}, "Record a small Python service that leaks", icon_of(Icon::Demo)}, [this] {
            try {
                start(demo_invocation());
            } catch (const Error& error) {
                show_failure_line(plain(error.what()));
            }
        })};
}

void MainWindow::make_menus(const QList<QAction*>& ways) {
    close_tab_ =
        make_action(*this, {"Close &tab", {Qt::CTRL | Qt::Key_W}}, [this] { close_tab(bar_->currentIndex()); });
    run_again_ = make_action(
        *this,
        {"Run a&gain", {Qt::CTRL | Qt::Key_R}, "Record the same command anew, over this run", icon_of(Icon::Again)},
        [this] { run_again(); });
    const auto turn = [this](int step) {
        return [this, step] {
            bar_->setCurrentIndex((bar_->currentIndex() + step + bar_->count()) % bar_->count());
            page().setFocus();
        };
    };
    fill_menu(*menuBar()->addMenu("&File"),
              {ways[Open], ways[Compare], make_action(*this, {"&Reload", {Qt::Key_F5}}, [this] { reload(); }), nullptr,
               make_action(*this, {"&Next tab", {Qt::CTRL | Qt::Key_PageDown}}, turn(1)),
               make_action(*this, {"&Previous tab", {Qt::CTRL | Qt::Key_PageUp}}, turn(-1)), close_tab_, nullptr,
               make_action(*this, {"&Editor…"}, [this] { choose_editor(*this); }), nullptr,
               make_action(*this, {"&Quit", {Qt::CTRL | Qt::Key_Q}}, [this] { close(); })});
    fill_menu(*menuBar()->addMenu("&Record"),
              QList<QAction*>{ways[Launch], run_again_, ways[Attach], ways[Demo], nullptr} + live_.actions());
    view_menu_ = menuBar()->addMenu("&View");
    add_theme_menu(*view_menu_);
    fill_menu(*menuBar()->addMenu("&Share"), sharing_.actions());
    fill_help_menu(*menuBar()->addMenu("&Help"), *this);
}

QLayout* MainWindow::make_top_bar() {
    name_widget(*bar_, "Runs");
    bar_->setDocumentMode(true);
    bar_->setExpanding(false);
    bar_->setElideMode(Qt::ElideNone);
    bar_->setSelectionBehaviorOnRemove(QTabBar::SelectPreviousTab);
    status_->setContentsMargins(8, 0, 8, 0);
    QHBoxLayout* row = make_row({bar_, new ProgressBar(tasks_), status_});
    row->setStretch(0, 1);
    for (QAction* action : live_.icon_buttons()) {
        row->addWidget(make_button_while_enabled(action, Qt::ToolButtonIconOnly));
    }
    for (QAction* action : live_.text_buttons() + QList{run_again_}) {
        row->addWidget(make_button_while_enabled(action));
    }
    auto* menu = new QMenu(this);
    fill_menu(*menu, sharing_.actions());
    QAction* share =
        make_action(*this, {"Share", {}, "Copy, save or export what is shown", icon_of(Icon::Share)}, nullptr);
    QToolButton* button = make_button_while_enabled(share);
    connect(share, &QAction::triggered, menu, [=] {
        menu->popup(button->mapToGlobal(button->rect().bottomRight() - QPoint(menu->sizeHint().width(), 0)));
    });
    connect(close_tab_, &QAction::enabledChanged, share, &QAction::setEnabled);
    row->addWidget(button);
    return row;
}

void MainWindow::show_failure_line(const QString& reason) {
    set_failure(*failure_, capitalised(reason));
}

void MainWindow::start(const Invocation& invocation) {
    Job& job = recordings_.add(invocation);
    connect(&job, &Job::failed, this, &MainWindow::show_failure_line);
    job.start();
}

void MainWindow::run_again() {
    const QString capture = name_of_path(page().session()->path());
    const RunInfo run = page().session()->overview()->run;
    if (!live_.may_run_again(capture)) {
        return;
    }
    // A command from a file is shown before it is run, as the file may be anybody's.
    if (const std::optional<Invocation> launch = recordings_.launch_of(capture)) {
        start(repeated(*launch));
    } else {
        open_launch_dialog(*this, recordings_, &run);
    }
}

void MainWindow::show_status() {
    Session* shown = page().session();
    run_again_->setEnabled(shown != nullptr && shown->overview() != nullptr && !shown->overview()->run.is_imported());
    // A recording stays in sight, with its buttons, whichever tab is in front.
    Session* session = shown;
    for (int index = 0; const Tab& tab : tabs_) {
        const bool is_live = tab.page->session() != nullptr && tab.page->session()->is_live();
        session = is_live && (shown == nullptr || !shown->is_live()) ? tab.page->session() : session;
        const QString text = bar_->tabText(index).remove(QRegularExpression("^● "));
        bar_->setTabText(index++, is_live ? "● " + text : text);
    }
    live_.follow(session);
    if (session == nullptr || session->overview() == nullptr) {
        status_->setToolTip("");
        return status_->clear();
    }
    const RunInfo& run = session->overview()->run;
    const bool runs_on = run.complete && !run.attached && !run.exit.code && !run.exit.signal &&
                         recordings_.job_of(name_of_path(session->path())) != nullptr;
    const std::string state = session->is_paused() ? "recording, view paused (F5 resumes)"
                              : session->is_live() ? "● recording"
                              : runs_on            ? "stopped; the job runs on"
                                                   : elide(analysis::describe_ending(run), 48);
    status_->setText(plain(state + "  ·  " + format_time(run.duration)));
    status_->setToolTip(tooltip(plain(elide(run.command, 600)) +
                                (run.is_imported() ? "" : "\nin " + plain(run.directory) + " on " + plain(run.host))));
}

bool MainWindow::focusNextPrevChild(bool next) {
    move_focus(*centralWidget(), next);
    return true;
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->setAccepted(live_.may_close());
    if (event->isAccepted() && remembers_) {
        save_geometry(*this);
        save_splitters(page());
    }
}

}  // namespace memtide::ui
