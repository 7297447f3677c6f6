#include "ui/sharing.hpp"

#include <QClipboard>
#include <QFile>
#include <QGuiApplication>
#include <QToolTip>

#include "exchange/to/writers.hpp"
#include "files/draft.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"
#include "ui/widgets/saving.hpp"

namespace memtide::ui {
namespace {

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

Sharing::Sharing(QWidget& window, Tasks& tasks)
    : window_(window),
      save_plot_(
          make_action(window, {"&Save plot as PNG or SVG…", {QKeySequence::Save}}, [this] { page_->plot_saver()(); })),
      save_capture_(make_action(window, {"Save as a c&apture…", {}, "Keep what was imported or merged"},
                                [this] { save_capture(); })),
      markdown_(tasks, "Writing the report",
                [this] {
                    if (markdown_.answer()) {
                        QGuiApplication::clipboard()->setText(QString::fromStdString(*markdown_.answer()));
                        QToolTip::showText(window_.mapToGlobal(window_.rect().topRight() + QPoint(-160, 40)),
                                           "Copied as Markdown", &window_, {}, 1500);
                    }
                }),
      tasks_(tasks) {
    of_run_ = {make_action(window, {"Copy the finding as &Markdown", {Qt::CTRL | Qt::SHIFT | Qt::Key_C}},
                           [this] { copy_markdown(); }),
               make_export("Save a &web page…", "Report", "html", exchange::to_html, false),
               nullptr,
               make_export("Export to &Perfetto…", "Trace", "json", exchange::to_perfetto, true),
               make_export("Export to pp&rof…", "Profile", "pb.gz", exchange::to_pprof, true),
               make_export("Export &folded stacks…", "Stacks", "folded", exchange::to_folded, true),
               make_export("Export all &lines as CSV…", "Lines", "csv", exchange::to_sites_csv, true),
               make_export("Export the t&imeline as CSV…", "Timeline", "csv", exchange::to_timeline_csv, true)};
    of_run_[1]->setShortcut(Qt::CTRL | Qt::SHIFT | Qt::Key_H);
    actions_ << of_run_ << nullptr << save_plot_
             << make_action(window, {"Save &table as CSV…", {Qt::CTRL | Qt::SHIFT | Qt::Key_S}},
                            [this] {
                                if (ListView* table = table_in(*page_)) {
                                    table->save_as_csv();
                                }
                            })
             << save_capture_;
    of_run_.removeAll(nullptr);
}

void Sharing::follow(Page& page, bool is_temporary) {
    page_ = &page;
    for (QAction* action : of_run_) {
        action->setEnabled(page.session() != nullptr);
    }
    save_plot_->setEnabled(page.plot_saver() != nullptr);
    save_capture_->setEnabled(is_temporary);
}

QAction* Sharing::make_export(const QString& title, const QString& what, const QString& suffix, Writer write,
                              bool of_selection) {
    return make_action(window_, {title}, [=, this] {
        const Session& session = *page_->session();
        analysis::ReportRequest request =
            of_selection ? session.request() : analysis::ReportRequest{.filter = {.hidden = session.saved_hidden()}};
        request.top = of_selection ? SIZE_MAX : request.top;
        const std::filesystem::path path = session.path();
        const std::optional<Device> device = session.selection().device();
        const QString name = ask_for_name(window_, what, {suffix});
        if (name.isEmpty()) {
            return;
        }
        exports_.remove_if([](const Query<bool>& each) { return !each.is_pending(); });
        exports_.emplace_back(tasks_, "Exporting", [] {}).ask([=, file = path_of(name)](const std::stop_token& stop) {
            files::save(file, write(store::CaptureReader(path, stop).on(device), request));
            return true;
        });
    });
}

void Sharing::copy_markdown() {
    const Session& session = *page_->session();
    markdown_.ask([path = session.path(), device = session.selection().device(),
                   hidden = session.saved_hidden()](const std::stop_token& stop) {
        const store::CaptureReader capture = store::CaptureReader(path, stop).on(device);
        return exchange::to_markdown(analysis::make_full_report(capture, {.filter = {.hidden = hidden}}), capture);
    });
}

void Sharing::save_capture() {
    if (QFile file(name_of_path(page_->session()->path())); file.open(QFile::ReadOnly)) {
        save_text(window_, "capture", "memtide", file.readAll());
    } else {
        show_failure(window_, "The capture cannot be read: " + file.errorString());
    }
}

}  // namespace memtide::ui
