#include <QPlainTextEdit>
#include <QScrollBar>

#include "analysis/queries/describe.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"
#include "wording/words.hpp"

namespace memtide::ui {
namespace {

using analysis::Finding;

class FindingsView : public QWidget {
public:
    explicit FindingsView(Session& session) : session_(session) {
        name_widget(*page_, "Evidence and next step");
        page_->setReadOnly(true);
        list_->setSelectionMode(ListView::SingleSelection);
        list_->setHeaderHidden(true);
        setFocusProxy(list_);
        auto* layout = new QVBoxLayout(this);
        layout->setContentsMargins(0, 0, 0, 0);
        layout->setSpacing(2);
        layout->addWidget(list_);
        layout->addWidget(page_, 1);
        connect(list_, &ListView::chosen, this, [this](const Row& row) {
            const Finding& finding = session_.diagnosis()->findings.at(row.item);
            write_out(finding, 0);
            session_.select_finding(finding);
        });
        connect(&session, &Session::diagnosis_changed, this, &FindingsView::refresh);
    }

private:
    void refresh() {
        const analysis::Diagnosis* diagnosis = session_.diagnosis();
        std::vector<Row> rows;
        for (std::size_t item = 0; diagnosis != nullptr && item < diagnosis->findings.size(); ++item) {
            const Finding& finding = diagnosis->findings[item];
            const wording::FindingText text = wording::text_of(finding);
            rows.push_back({plain(std::string(name_of(finding.kind)) +
                                  (finding.site ? analysis::describe(finding.site->place) : "")),
                            {plain(finding.site ? std::string(wording::title_of(finding.kind)) + " at " +
                                                      analysis::short_place(finding.site->place)
                                                : text.headline),
                             Cell::size(finding.bytes)},
                            item,
                            plain(text.summary())});
        }
        list_->show_rows(std::move(rows), diagnosis != nullptr ? "No findings. " + plain(wording::explain(*diagnosis))
                                                               : session_.why_no_diagnosis());
        const int count = list_->rows().rowCount();
        page_->setVisible(count > 0);
        list_->setMinimumHeight(0);
        list_->setMaximumHeight(QWIDGETSIZE_MAX);
        if (count > 0) {
            list_->setFixedHeight(std::min(count, 4) * list_->sizeHintForRow(0) + 2 * list_->frameWidth());
            list_->point_to(list_->rows().index(std::max(0, list_->currentIndex().row()), 0));
            write_out(diagnosis->findings.at(list_->current_row()->item), page_->verticalScrollBar()->value());
        }
    }

    void write_out(const Finding& finding, int scrolled) {
        QTextCharFormat bold;
        bold.setFontWeight(QFont::Bold);
        page_->clear();
        QTextCursor cursor(page_->document());
        const bool alone = session_.diagnosis()->findings.size() == 1;
        const wording::FindingText text = wording::text_of(finding);
        cursor.insertText(plain(text.headline), bold);
        cursor.insertText(alone ? " " + plain(text.forecast) : "", {});
        for (const wording::FindingText::Row& row : text.rows) {
            cursor.insertText("\n" + plain(row.label) + ": ", bold);
            cursor.insertText(plain(row.text + (row.source.empty() ? "" : "   " + row.source)), {});
        }
        cursor.insertText("\nConfidence: ", bold);
        cursor.insertText(plain(name_of(finding.confidence)), {});
        for (const std::string& evidence : text.evidence) {
            cursor.insertText("\n• " + plain(evidence), {});
        }
        page_->moveCursor(QTextCursor::Start);
        page_->verticalScrollBar()->setValue(scrolled);
    }

    Session& session_;
    ListView* list_ = new ListView("Findings", {{"Finding"}, {"Size", Column::Size}});
    QPlainTextEdit* page_ = new QPlainTextEdit;
};

}  // namespace

QWidget* make_findings_view(Session& session) {
    return new FindingsView(session);
}

}  // namespace memtide::ui
