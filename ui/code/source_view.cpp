#include "analysis/queries/describe.hpp"
#include "ui/code/views.hpp"
#include "ui/icons.hpp"
#include "ui/source/editor.hpp"
#include "ui/source/source_page.hpp"
#include "ui/text.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

QString explain_missing_source(const Frame& frame, const RunInfo& run) {
    if (run.is_imported()) {
        return "Imported files hold no source. Open in editor shows it, if it is on this machine.";
    }
    const QString place = plain(analysis::short_place(frame));
    if (frame.line == 0) {
        return place + " has no line information." +
               (frame.origin == Origin::User ? " Build it with -g to get lines." : "");
    }
    if (frame.origin != Origin::User) {
        return place + " is not in a file of your own, so the capture does not hold its source.";
    }
    return "The capture does not hold " + place +
           ": the file was not there, was changed during the run, or was recorded with --no-source.";
}

class SourceView : public QWidget {
public:
    explicit SourceView(ChosenCode& code)
        : code_(code), source_(code.tasks(), "Reading the source", [this] { refresh(); }) {
        edit_ = make_action(*this, {"Open in &editor", {Qt::CTRL | Qt::Key_E}, "", icon_of(Icon::Edit)}, [this] {
            const Frame& frame = source_.answer()->first.frame;
            const std::filesystem::path folder = code_.extract()->run.directory;
            open_in_editor(*this, name_of_path(folder / frame.file),
                           page_->current_line() > 0 ? page_->current_line() : frame.line);
        });
        lay_out(*this, make_row({title_}), page_);
        title_->setForegroundRole(QPalette::PlaceholderText);
        connect(&code, &ChosenCode::frame_changed, this, &SourceView::load);
        refresh();
    }

private:
    void load() {
        if (!code_.frame()) {
            return source_.clear();
        }
        ask_about(code_.extract(), source_,
                  [frame = code_.frame()](const analysis::Scope& scope, const analysis::SiteQuery& query) {
                      return std::pair(analysis::annotate_source(scope, query, frame), query.sort_by);
                  });
    }

    void refresh() {
        const auto& answer = source_.answer();
        edit_->setEnabled(answer && answer->first.frame.line > 0 && answer->first.frame.origin != Origin::Generated);
        title_->setText(answer ? plain(analysis::short_place(answer->first.frame) + "  " + answer->first.frame.function)
                               : "");
        title_->setToolTip(answer ? tooltip(plain(analysis::describe(answer->first.frame))) : "");
        if (answer && code_.extract()) {
            page_->show_source(answer->first, answer->second,
                               explain_missing_source(answer->first.frame, code_.extract()->run));
        } else {
            page_->show_source({}, {}, "The source of the chosen frame appears here.");
        }
    }

    ChosenCode& code_;
    ElidedLabel* title_ = new ElidedLabel("Source file");
    SourcePage* page_ = new SourcePage;
    QAction* edit_ = nullptr;
    Query<std::pair<analysis::AnnotatedSource, analysis::SortBy>> source_;
};

}  // namespace

QWidget* make_source_view(ChosenCode& code) {
    return new SourceView(code);
}

}  // namespace memtide::ui
