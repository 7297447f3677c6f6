#include "ui/views/findings_view.hpp"

#include <QBoxLayout>
#include <QPlainTextEdit>

#include "model/quantities.hpp"
#include "ui/models/list_model.hpp"
#include "ui/views/list_view.hpp"

namespace memtide::ui {
namespace {

using analysis::Finding;

class FindingModel : public ListModel<Finding, 3> {
public:
    using ListModel::ListModel;
    enum Column { Headline, Size, Confidence };

    QVariant headerData(int column, Qt::Orientation /*orientation*/, int role) const override {
        return role == Qt::DisplayRole ? QStringList{"Finding", "Size", "Confidence"}.value(column) : QVariant();
    }

private:
    QVariant cell(const Finding& finding, int column, int role) const override {
        if (role == Qt::DisplayRole) {
            return column == Headline     ? plain(finding.headline)
                   : column == Confidence ? plain(name_of(finding.confidence))
                   : finding.bytes        ? plain(format_bytes(*finding.bytes))
                                          : QString();
        }
        if (role == Qt::TextAlignmentRole && column == Size) {
            return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
        }
        return role == Qt::ToolTipRole ? tooltip(plain(finding.summary())) : QVariant();
    }
};

void write_out(const Finding& finding, QPlainTextEdit& page) {
    QTextCharFormat bold;
    bold.setFontWeight(QFont::Bold);
    page.clear();
    QTextCursor cursor = page.textCursor();
    cursor.insertText(plain(finding.cause + (finding.forecast ? " " + describe(*finding.forecast) : "")) + "\n", {});
    cursor.insertText("Next: ", bold);
    cursor.insertText(plain(finding.advice), {});
    for (const std::string& evidence : finding.evidence) {
        cursor.insertText("\n• " + plain(evidence), {});
    }
    page.moveCursor(QTextCursor::Start);
}

}  // namespace

FindingsView::FindingsView(Session& session) {
    auto* findings = new FindingModel(this);
    auto* list = new ListView("findings", "Findings");
    list->show_model(findings, FindingModel::Headline);
    list->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    auto* page = new QPlainTextEdit;
    page->setObjectName("finding");
    page->setAccessibleName("Evidence and next step");
    page->setReadOnly(true);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(2);
    layout->addWidget(list, 1);
    layout->addWidget(page, 2);

    // Not on_choice alone: a click on the row that is already current has to select again.
    const auto choose = [&session](const QModelIndex& index) {
        session.select_finding(static_cast<std::size_t>(index.row()));
    };
    connect(list, &ListView::clicked, this, choose);
    connect(list, &ListView::activated, this, choose);
    list->on_choice([&session, page](const QModelIndex& index) {
        write_out(session.diagnosis()->findings.at(static_cast<std::size_t>(index.row())), *page);
    });

    const auto refresh = [=, &session] {
        const auto& diagnosis = session.diagnosis();
        const int row = std::max(0, list->currentIndex().row());
        findings->set_rows(diagnosis ? diagnosis->findings : std::vector<Finding>{});
        list->explain_when_empty(diagnosis ? "No findings. " + plain(diagnosis->explanation) : "Reading the capture…");
        page->setVisible(findings->rowCount() > 0);
        if (findings->rowCount() > 0) {
            list->choose_row(static_cast<std::size_t>(std::min(row, findings->rowCount() - 1)));
        }
    };
    connect(&session, &Session::cleared, this, refresh);
    connect(&session, &Session::diagnosis_changed, this, refresh);
}

}  // namespace memtide::ui
