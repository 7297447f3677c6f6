#include "ui/main_window.hpp"

#include <QApplication>
#include <QCloseEvent>
#include <QMenuBar>
#include <QStackedWidget>
#include <QStatusBar>
#include <QToolBar>

#include "analysis/queries/describe.hpp"
#include "model/error.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/capture/capture_page.hpp"
#include "ui/capture/summary.hpp"
#include "ui/compare/compare_page.hpp"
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

namespace memtide::ui {
namespace {

enum Way { Launch, Attach, Open, Compare, Demo };

/// The one with the focus, or else the largest in sight.
ListView* table_in(const QWidget& page) {
    QList<ListView*> tables = page.findChildren<ListView*>();
    tables.removeIf([](const ListView* table) { return !table->isVisible(); });
    const auto best = std::ranges::max_element(tables, {}, [](const ListView* table) {
        return std::pair(table->hasFocus(), table->width() * table->height());
    });
    return best == tables.end() ? nullptr : *best;
}

}  // namespace

MainWindow::MainWindow(bool remembers)
    : remembers_(remembers),
      pages_(new QStackedWidget),
      capture_(new CapturePage(session_)),
      compare_(new ComparePage(pair_)),
      status_(new ElidedLabel("Status")),
      summary_(new ElidedLabel("Selection summary")) {
    setWindowIcon(application_icon());
    setContextMenuPolicy(Qt::NoContextMenu);
    setAcceptDrops(true);
    const QList<QAction*> ways = make_ways_to_begin();
    start_ = new StartPage(ways);
    for (Page* each : std::initializer_list<Page*>{start_, capture_, compare_}) {
        pages_->addWidget(each);
    }
    // Text fields would take a dropped file for its name.
    for (QWidget* widget : pages_->findChildren<QWidget*>()) {
        widget->setAcceptDrops(false);
    }
    setCentralWidget(pages_);
    make_menus(ways);
    make_bars(ways);

    connect(start_, &StartPage::captures_chosen, this, [this](const QStringList& names) {
        open_names(names, names.size() == 2 ? Taken::Compared : Taken::AsFits);
    });
    connect(compare_, &ComparePage::captures_chosen, this, &MainWindow::open_from_comparison);
    connect(&recordings_, &Recordings::began, this, [this](const QString& capture) { open_names({capture}); });
    connect(&recordings_, &Recordings::job_finished, this, &MainWindow::show_status);
    connect(&tasks_, &Tasks::cancelled, this, &MainWindow::show_status);
    connect(&tasks_, &Tasks::failed, this, &MainWindow::take_failure);
    connect(&session_, &Session::overview_changed, this, &MainWindow::show_status);
    connect(&pair_, &RunPair::comparison_changed, this, &MainWindow::note_recent);
    connect(&session_, &Session::diagnosis_changed, this, &MainWindow::note_recent);
    connect(&session_, &Session::report_changed, this,
            [this] { summary_->setText(session_.report() != nullptr ? summary_of(*session_.report()) : ""); });
    open({});
}

MainWindow::~MainWindow() {
    // The views refer to the session, which would otherwise go first.
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    delete pages_;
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
        way({"&Demo", {}, "Record a small Python service that leaks", icon_of(Icon::Demo)}, [this] { record_demo(); })};
}

void MainWindow::make_menus(const QList<QAction*>& ways) {
    home_ = make_action(
        *this, {"Start &page", {Qt::CTRL | Qt::Key_W}, "Close this and go to the start page", icon_of(Icon::Home)},
        [this] { open({}); });
    save_capture_ =
        make_action(*this, {"Save as a c&apture…", {}, "Keep what was imported or merged"}, [this] { save_capture(); });
    save_plot_ =
        make_action(*this, {"&Save plot as PNG or SVG…", {QKeySequence::Save}}, [this] { page().plot_saver()(); });
    save_table_ = make_action(*this, {"Save &table as CSV…", {Qt::CTRL | Qt::SHIFT | Qt::Key_S}}, [this] {
        if (ListView* table = table_in(page())) {
            table->save_as_csv();
        }
    });
    fill_menu(*menuBar()->addMenu("&File"),
              {ways[Open], ways[Compare], make_action(*this, {"&Reload", {Qt::Key_F5}}, [this] { reload(); }), home_,
               nullptr, save_capture_, save_plot_, save_table_, nullptr,
               make_action(*this, {"&Editor…"}, [this] { choose_editor(*this); }), nullptr,
               make_action(*this, {"&Quit", {Qt::CTRL | Qt::Key_Q}}, [this] { close(); })});
    fill_menu(*menuBar()->addMenu("&Record"),
              QList<QAction*>{ways[Launch], ways[Attach], ways[Demo], nullptr} + live_.actions());
    view_menu_ = menuBar()->addMenu("&View");
    add_theme_menu(*view_menu_);
    fill_help_menu(*menuBar()->addMenu("&Help"), *this);
}

void MainWindow::make_bars(const QList<QAction*>& ways) {
    QToolBar* tools = addToolBar("Tools");
    tools->setObjectName("Tools");
    tools->setMovable(false);
    tools->setIconSize({16, 16});
    for (QAction* action : QList{home_} + ways.first(Demo)) {
        tools->addWidget(make_button(action, action == home_ ? Qt::ToolButtonIconOnly : Qt::ToolButtonTextBesideIcon));
    }
    QAction* separator = tools->addSeparator();
    separator->setVisible(false);
    connect(live_.buttons().last(), &QAction::enabledChanged, separator, &QAction::setVisible);
    for (QAction* action : live_.buttons()) {
        QAction* place = tools->addWidget(make_button(action, Qt::ToolButtonTextBesideIcon));
        place->setVisible(action->isEnabled());
        connect(action, &QAction::enabledChanged, place, &QAction::setVisible);
    }
    status_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    status_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    status_->setMinimumWidth(60);
    status_->setContentsMargins(8, 0, 8, 0);
    tools->addWidget(status_);

    statusBar()->setSizeGripEnabled(false);
    statusBar()->addWidget(summary_, 1);
    statusBar()->addPermanentWidget(new ProgressBar(tasks_));
    summary_->setContentsMargins(4, 0, 0, 0);
}

Page& MainWindow::page() const {
    return *static_cast<Page*>(pages_->currentWidget());
}

void MainWindow::show_page(Page& page) {
    pages_->setCurrentWidget(&page);
    page.setFocus();
    home_->setEnabled(&page != start_);
    save_plot_->setEnabled(page.plot_saver() != nullptr);
    // All but the theme. In the menu, another page's shortcuts would work too.
    for (QAction* action : view_menu_->actions().mid(1)) {
        view_menu_->removeAction(action);
    }
    fill_menu(*view_menu_, QList<QAction*>{nullptr} + page.view_actions());
}

void MainWindow::record_demo() {
    try {
        Job& job = recordings_.add(demo_invocation());
        connect(&job, &Job::failed, this, [this](const QString& reason) { show_failure(*this, reason); });
        job.start();
    } catch (const Error& error) {
        show_failure(*this, plain(error.what()));
    }
}

void MainWindow::take_failure(const QString& reason) {
    // Any other failure is told by the view that it has left empty.
    if ((&page() == start_ && !paths_.empty()) || (&page() == capture_ && session_.overview() == nullptr) ||
        (&page() == compare_ && pair_.overviews() == nullptr)) {
        open({});
        start_->show_failure(reason);
    } else {
        statusBar()->showMessage(capitalised(reason), 10'000);
    }
}

void MainWindow::show_status() {
    if (session_.overview() == nullptr) {
        status_->setToolTip("");
        return status_->clear();
    }
    const RunInfo& run = session_.overview()->run;
    const bool runs_on = run.complete && !run.attached && !run.exit.code && !run.exit.signal &&
                         recordings_.job_of(name_of_path(session_.path())) != nullptr;
    const std::string state = session_.is_paused() ? "recording; the view is paused (F5 resumes)"
                              : session_.is_live() ? "● recording"
                              : runs_on            ? "recording stopped; the job runs on"
                                                   : analysis::describe_ending(run);
    status_->setText(
        plain(state + "  ·  " + format_time(run.duration) + "  ·  " + elide(analysis::short_command(run.command), 80)));
    status_->setToolTip(tooltip(plain(elide(run.command, 600)) +
                                (run.is_imported() ? "" : "\nin " + plain(run.directory) + " on " + plain(run.host))));
}

void MainWindow::note_recent() const {
    if (remembers_ && !is_temporary(0) && session_.diagnosis() != nullptr && session_.overview() != nullptr) {
        const RecentCapture now = recent_of(session_.path(), session_.overview()->run, *session_.diagnosis());
        // Not at every turn of a live capture.
        const RecentCapture last = recent_captures().value(0);
        if (!session_.is_live() || last.path != now.path || last.verdict != now.verdict) {
            remember_capture(now);
        }
    }
    if (const auto& both = pair_.comparison(); remembers_ && both && !is_temporary(0) && !is_temporary(1)) {
        remember_capture(recent_of(pair_.paths()[0], both->before.run, both->before.diagnosis));
        remember_capture(recent_of(pair_.paths()[1], both->after.run, both->after.diagnosis));
    }
}

void MainWindow::closeEvent(QCloseEvent* event) {
    event->setAccepted(live_.may_close());
    if (event->isAccepted() && remembers_) {
        save_layout(*this);
    }
}

}  // namespace memtide::ui
