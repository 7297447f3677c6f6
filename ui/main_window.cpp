#include "ui/main_window.hpp"

#include <QBoxLayout>
#include <QFileDialog>
#include <QLabel>
#include <QMenuBar>
#include <QMessageBox>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>
#include <QStatusBar>
#include <QTabWidget>
#include <QToolBar>

#include "analysis/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/timeline/timeline.hpp"
#include "ui/views/banner.hpp"
#include "ui/views/findings_view.hpp"
#include "ui/views/ledger_view.hpp"
#include "ui/views/process_view.hpp"
#include "ui/views/selection_summary.hpp"
#include "ui/views/sites_view.hpp"
#include "ui/views/source_view.hpp"
#include "ui/views/stack_view.hpp"

namespace memtide::ui {
namespace {

enum Page { StartPage, CapturePage };

/// The weights give the shares of the room, now and when the window is resized.
QSplitter* split(Qt::Orientation orientation, QWidget* first, int first_weight, QWidget* second, int second_weight) {
    auto* splitter = new QSplitter(orientation);
    splitter->setChildrenCollapsible(false);
    splitter->addWidget(first);
    splitter->addWidget(second);
    splitter->setSizes({first_weight * 100, second_weight * 100});
    return splitter;
}

}  // namespace

MainWindow::MainWindow() : pages_(new QStackedWidget), start_message_(new QLabel), status_(new QLabel) {
    setWindowTitle("memtide");
    setContextMenuPolicy(Qt::NoContextMenu);
    pages_->addWidget(make_start_page());
    pages_->addWidget(make_capture_page());
    setCentralWidget(pages_);
    make_actions();

    const auto show_page = [this](Page page) {
        pages_->setCurrentIndex(page);
        status_->clear();
        statusBar()->setVisible(page == CapturePage);
        for (QAction* action : view_actions_) {
            action->setEnabled(page == CapturePage);
        }
    };
    show_page(StartPage);
    connect(&session_, &Session::cleared, this, [this, show_page] {
        setWindowTitle(plain(session_.path().filename().string()) + " – memtide");
        show_page(CapturePage);
        timeline_->setFocus();
    });
    connect(&session_, &Session::failed, this, [this, show_page](const QString& reason) {
        start_message_->setText(reason);
        show_page(StartPage);
    });
    connect(&session_, &Session::overview_changed, this, &MainWindow::show_status);
}

MainWindow::~MainWindow() {
    // The views refer to the session, which would otherwise go first.
    delete pages_;
}

QWidget* MainWindow::make_start_page() {
    start_message_->setObjectName("start message");
    start_message_->setTextFormat(Qt::PlainText);
    start_message_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    start_message_->setAlignment(Qt::AlignCenter);
    start_message_->setWordWrap(true);
    start_message_->setText("No capture is open. Record one in a terminal with\n\nmemtide run -- python train.py");
    auto* open = new QPushButton("Open a capture…");
    connect(open, &QPushButton::clicked, this, &MainWindow::choose_file);

    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    layout->setSpacing(20);
    layout->addStretch();
    layout->addWidget(start_message_);
    layout->addWidget(open, 0, Qt::AlignCenter);
    layout->addStretch();
    return page;
}

QWidget* MainWindow::make_capture_page() {
    timeline_ = new Timeline(session_);
    auto* breakdown = new QTabWidget;
    breakdown->setObjectName("breakdown");
    breakdown->setDocumentMode(true);
    breakdown->addTab(new ProcessView(session_), "P&rocesses");
    breakdown->addTab(new LedgerView(session_), "&Ledger");
    QSplitter* side = split(Qt::Vertical, new FindingsView(session_), 58, breakdown, 42);
    QSplitter* detail = split(Qt::Vertical, new StackView(session_), 45, new SourceView(session_), 55);
    QSplitter* below = split(Qt::Horizontal, new SitesView(session_), 60, detail, 40);

    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(6, 4, 6, 0);
    layout->setSpacing(4);
    layout->addWidget(new Banner(session_));
    layout->addWidget(split(Qt::Vertical, split(Qt::Horizontal, side, 32, timeline_, 68), 58, below, 42), 1);

    auto* summary = new QLabel;
    summary->setObjectName("headline");
    summary->setTextFormat(Qt::PlainText);
    summary->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    statusBar()->addWidget(summary, 1);
    const auto refresh = [this, summary] {
        summary->setText(session_.report() ? plain(summarise(*session_.report())) : "");
    };
    connect(&session_, &Session::cleared, summary, refresh);
    connect(&session_, &Session::report_changed, summary, refresh);

    auto* hint = new QLabel("Drag: range · click: moment · wheel: zoom · right-drag: pan");
    hint->setForegroundRole(QPalette::PlaceholderText);
    statusBar()->addWidget(hint);
    return page;
}

void MainWindow::make_actions() {
    QToolBar* tools = addToolBar("Tools");
    tools->setMovable(false);

    QMenu* file = menuBar()->addMenu("&File");
    tools->addAction(file->addAction("&Open…", QKeySequence::Open, this, &MainWindow::choose_file));
    file->addAction("&Quit", Qt::CTRL | Qt::Key_Q, this, &MainWindow::close);
    tools->addSeparator();

    QMenu* view = menuBar()->addMenu("&View");
    const auto add = [&](const QString& text, const QList<QKeySequence>& keys, const QString& help, auto act) {
        QAction* action = view->addAction(text, this, act);
        action->setShortcuts(keys);
        action->setToolTip(help + " (" + keys.front().toString() + ")");
        tools->addAction(action);
        view_actions_ << action;
    };
    add("&Steady range", {Qt::Key_Escape}, "Select from the end of warm-up to just before tear-down",
        [this] { session_.select_range({}); });
    add("&Peak", {Qt::Key_P}, "Select the moment when most was live", [this] { session_.select_peak(); });
    view->addSeparator();
    tools->addSeparator();
    add("Zoom &in", {Qt::Key_Plus, Qt::Key_Equal}, "Show less time", [this] { timeline_->zoom(0.5); });
    add("Zoom &out", {Qt::Key_Minus}, "Show more time", [this] { timeline_->zoom(2); });
    add("Show &all", {Qt::Key_0}, "Show the whole capture", [this] { timeline_->show_all(); });

    menuBar()->addMenu("&Help")->addAction("&About memtide", this, [this] {
        QMessageBox::about(
            this, "About memtide",
            "memtide " MEMTIDE_VERSION
            " shows why a job's memory grows.\n\nThe window uses Qt, and QCustomPlot under the GNU GPL, version 3.");
    });

    status_->setObjectName("status");
    status_->setTextFormat(Qt::PlainText);
    status_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    status_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    status_->setContentsMargins(0, 0, 8, 0);
    tools->addWidget(status_);
}

void MainWindow::choose_file() {
    const QString name =
        QFileDialog::getOpenFileName(this, "Open a capture", QString::fromStdString(session_.path().parent_path()),
                                     "Captures (*.memtide);;All files (*)");
    if (!name.isEmpty()) {
        session_.open(QFile::encodeName(name).toStdString());
    }
}

void MainWindow::show_status() {
    const RunInfo& run = session_.overview()->run;
    status_->setText(plain(elide(analysis::short_command(run.command), 60) + "  ·  " + format_time(run.duration) +
                           "  ·  " + (session_.is_live() ? "● recording" : analysis::describe_ending(run))));
    status_->setToolTip(tooltip(plain(run.command) + "\nin " + plain(run.directory) + " on " + plain(run.host)));
}

}  // namespace memtide::ui
