#include <QMenu>
#include <QStackedWidget>
#include <QTabBar>

#include "ui/capture/capture_page.hpp"
#include "ui/capture/summary.hpp"
#include "ui/compare/compare_page.hpp"
#include "ui/icons.hpp"
#include "ui/layout.hpp"
#include "ui/main_window.hpp"
#include "ui/menus.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"

// How runs and comparisons come and go as tabs.

namespace memtide::ui {
namespace {

QString title_of(std::span<const std::filesystem::path> files) {
    const std::filesystem::path name =
        (files.front().has_filename() ? files.front() : files.front().parent_path()).filename();
    return plain((name.extension() == ".memtide" ? name.stem() : name).string()) +
           (files.size() > 1 ? QString(" and %1 more").arg(files.size() - 1) : "");
}

}  // namespace

Page& MainWindow::page() const {
    return *static_cast<Page*>(pages_->currentWidget());
}

void MainWindow::show_opened(Tab tab) {
    if (tab.opened.size() == 2) {
        return add_comparison(std::move(tab));
    }
    const auto same = std::ranges::find_if(
        tabs_, [&](const Tab& each) { return each.files == tab.files && each.page->session() != nullptr; });
    // The file may have been replaced, so nothing of its old tab is kept.
    if (same != tabs_.end()) {
        delete same->page;
        const auto index = static_cast<int>(same - tabs_.begin());
        tabs_.erase(same);
        bar_->removeTab(index);
    }
    add_run(std::move(tab));
}

void MainWindow::add_run(Tab tab) {
    auto* page = new CapturePage(tasks_, tab.opened.front()->path());
    const Session* session = page->session();
    tab.page = page;
    connect(session, &Session::overview_changed, this, &MainWindow::show_status);
    connect(
        session, &Session::overview_changed, page, [=, this] { find_run_before(*page, tab); },
        Qt::SingleShotConnection);
    connect(session, &Session::diagnosis_changed, page, [=, this] {
        if (session->diagnosis() != nullptr && session->overview() != nullptr) {
            note_recent(tab.files, session->overview()->run, *session->diagnosis());
        }
    });
    connect(page, &CapturePage::periods_chosen, page,
            [this, tab](const analysis::Period& one, const analysis::Period& other) {
                add_comparison({.files = tab.files, .opened = {tab.opened.front(), tab.opened.front()}},
                               {{one, other}});
            });
    add_tab(tab, title_of(tab.files));
}

void MainWindow::find_run_before(CapturePage& page, const Tab& tab) {
    const Overview* own = page.session()->overview();
    const Tab* before = nullptr;
    std::int64_t latest = 0;
    for (const Tab& each : tabs_) {
        const Overview* other = each.page->session() != nullptr ? each.page->session()->overview() : nullptr;
        if (own != nullptr && other != nullptr && !own->run.is_imported() && other->run.command == own->run.command &&
            other->run.directory == own->run.directory && other->run.started_unix_us < own->run.started_unix_us &&
            other->run.started_unix_us > latest) {
            before = &each;
            latest = other->run.started_unix_us;
        }
    }
    if (before != nullptr) {
        page.show_earlier_run(before->opened.front()->path());
        connect(&page, &CapturePage::comparison_wanted, &page,
                [this, both = Tab{.files = {before->files.front(), tab.files.front()},
                                  .opened = {before->opened.front(), tab.opened.front()}}] { add_comparison(both); });
    }
}

void MainWindow::add_comparison(Tab tab, const std::optional<Both<analysis::Period>>& periods) {
    auto* page = new ComparePage(tasks_, {tab.opened.front()->path(), tab.opened.back()->path()}, periods);
    const RunPair* pair = &page->pair();
    tab.page = page;
    const auto alone = [tab, periods](const std::filesystem::path& path) {
        const std::size_t side = path == tab.opened.front()->path() ? 0 : 1;
        return Tab{.files = periods ? tab.files : std::vector{tab.files.at(side)}, .opened = {tab.opened.at(side)}};
    };
    connect(page, &ComparePage::run_chosen, page,
            [=, this](const std::filesystem::path& path) { show_opened(alone(path)); });
    connect(pair, &RunPair::comparison_changed, page, [=, this] {
        if (const auto& both = pair->comparison(); both && !both->is_one_run) {
            note_recent(alone(pair->paths()[0]).files, both->before.run, both->before.diagnosis);
            note_recent(alone(pair->paths()[1]).files, both->after.run, both->after.diagnosis);
        }
    });
    add_tab(tab, periods ? pair->name_of(0) + " and " + pair->name_of(1)
                         : title_of({&tab.files.front(), 1}) + " and " + title_of({&tab.files.back(), 1}));
}

void MainWindow::add_tab(Tab tab, const QString& title) {
    // Text fields would take a dropped file for its name.
    for (QWidget* widget : tab.page->findChildren<QWidget*>()) {
        widget->setAcceptDrops(false);
    }
    Page* added = tab.page;
    pages_->addWidget(added);
    if (remembers_) {
        restore_splitters(*added);
    }
    tabs_.push_back(std::move(tab));
    const int index =
        bar_->addTab(button_text(fontMetrics().elidedText(title, Qt::ElideMiddle, fontMetrics().height() * 13)));
    bar_->setTabData(index, title);
    bar_->setTabToolTip(index, tooltip(title));
    if (index > 0) {
        auto* cross = new QToolButton;
        cross->setIcon(icon_of(Icon::Remove));
        cross->setIconSize({12, 12});
        cross->setAutoRaise(true);
        cross->setFocusPolicy(Qt::NoFocus);
        name_widget(*cross, "Close " + title);
        connect(
            cross, &QToolButton::clicked, added, [this, added] { close_tab(pages_->indexOf(added)); },
            Qt::QueuedConnection);
        bar_->setTabButton(index, QTabBar::RightSide, cross);
    }
    bar_->setCurrentIndex(index);
    added->setFocus();
}

void MainWindow::close_tab(int index) {
    const Tab tab = tabs_.at(static_cast<std::size_t>(index));
    if (tab.page->session() != nullptr && !live_.may_close_tab(*tab.page->session())) {
        return;
    }
    if (remembers_) {
        save_splitters(*tab.page);
    }
    std::erase_if(tabs_, [&](const Tab& each) { return each.page == tab.page; });
    const int place = pages_->indexOf(tab.page);
    delete tab.page;
    bar_->removeTab(place);
    follow_tab();
    page().setFocus();
}

void MainWindow::follow_tab() {
    const int index = bar_->currentIndex();
    const Tab& tab = tabs_.at(static_cast<std::size_t>(index));
    pages_->setCurrentIndex(index);
    if (index == 0) {
        tab.page->reload();
    }
    setWindowTitle(index == 0 ? "memtide" : bar_->tabData(index).toString().replace("[*]", "[*][*]") + " – memtide");
    show_failure_line("");
    close_tab_->setEnabled(index > 0);
    sharing_.follow(*tab.page, tab.opened.size() == 1 && tab.opened.front()->is_temporary());
    // All but the theme. In the menu, another page's shortcuts would work too.
    for (QAction* action : view_menu_->actions().mid(1)) {
        view_menu_->removeAction(action);
    }
    fill_menu(*view_menu_, QList<QAction*>{nullptr} + tab.page->view_actions());
    show_status();
}

void MainWindow::note_recent(std::span<const std::filesystem::path> files, const RunInfo& run,
                             const analysis::Diagnosis& diagnosis) const {
    const RecentCapture now = recent_of(files, run, diagnosis);
    // Not at every turn of a live capture.
    const auto is_same = [&](const RecentCapture& each) {
        return each.path == now.path && each.verdict == now.verdict;
    };
    if (remembers_ && !(diagnosis.is_live && std::ranges::any_of(recent_captures(), is_same))) {
        remember_capture(now);
    }
}

}  // namespace memtide::ui
