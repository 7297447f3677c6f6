#include "ui/views/ledger_view.hpp"

#include "model/quantities.hpp"
#include "ui/models/list_model.hpp"

namespace memtide::ui {
namespace {

struct LedgerRow {
    Category category;
    std::optional<Bytes> bytes;
    std::optional<Bytes> growth;
};

class LedgerModel : public ListModel<LedgerRow, 3> {
public:
    using ListModel::ListModel;
    enum Column { Name, Size, Growth };

    QVariant headerData(int column, Qt::Orientation /*orientation*/, int role) const override {
        return role == Qt::DisplayRole ? QStringList{"Category", "Size", "Growth"}.value(column) : QVariant();
    }

private:
    QVariant cell(const LedgerRow& row, int column, int role) const override {
        const CurveStyle style = style_of(row.category);
        if (role == Qt::ToolTipRole) {
            return tooltip(style.name + ": " + style.explanation + ".");
        }
        if (column == Name) {
            return role == Qt::DisplayRole ? style.name : role == Qt::DecorationRole ? style.colour : QVariant();
        }
        if (role == Qt::DisplayRole) {
            const auto bytes = column == Size ? row.bytes : row.growth;
            return bytes ? plain(column == Size ? format_bytes(*bytes) : format_growth(*bytes)) : "unknown";
        }
        return role == Qt::TextAlignmentRole ? static_cast<int>(Qt::AlignRight | Qt::AlignVCenter) : QVariant();
    }
};

}  // namespace

LedgerView::LedgerView(Session& session) : ListView("ledger", "Ledger") {
    auto* ledger = new LedgerModel(this);
    show_model(ledger, LedgerModel::Name);
    setSelectionMode(NoSelection);
    const auto refresh = [this, ledger, &session] {
        const auto& report = session.report();
        std::vector<LedgerRow> rows;
        for (const Category category : all_categories) {
            if (report && report->after.has_ledger()) {
                const auto bytes = report->after.categories[category];
                rows.push_back({category, bytes, analysis::growth_between(report->before.categories[category], bytes)});
            }
        }
        std::ranges::stable_sort(rows, std::greater{},
                                 [](const LedgerRow& row) { return std::pair(row.growth, row.bytes); });
        ledger->set_rows(std::move(rows));
        setColumnHidden(LedgerModel::Growth, report && report->query.is_moment());
        explain_when_empty(report ? "No ledger was taken: the process was too brief, or an older memtide recorded it."
                                  : "Reading the capture…");
    };
    connect(&session, &Session::cleared, this, refresh);
    connect(&session, &Session::report_changed, this, refresh);
}

}  // namespace memtide::ui
