#include "analysis/queries/describe.hpp"
#include "analysis/queries/holders.hpp"
#include "model/text.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/holders.hpp"

namespace memtide::ui {
namespace {

using analysis::HolderRow;

std::vector<double> heights_of(const Series& lengths) {
    constexpr int columns = HolderRow::outline_parts;
    const auto highest = static_cast<double>(std::max<std::int64_t>(analysis::highest_point(lengths)->max, 1));
    const Time span = lengths.back().time - lengths.front().time;
    std::vector<double> heights;
    for (int column = 0; column <= columns; ++column) {
        const auto point = analysis::point_at(lengths, lengths.front().time + span * column / columns);
        heights.push_back(std::clamp(static_cast<double>(point.value_or(Point{}).value) / highest, 0.0, 1.0));
    }
    return heights;
}

std::vector<Row> holder_rows(const analysis::Report& report) {
    Bytes largest;
    for (const HolderRow& row : report.holders) {
        largest = std::max(largest, row.size());
    }
    std::vector<Row> rows;
    for (std::size_t item = 0; item < report.holders.size(); ++item) {
        const HolderRow& row = report.holders[item];
        if (!mentions_text(row.holder.path(), report.query.filter.text)) {
            continue;
        }
        const bool hides_graph = (row.holder.traits & HasGraph) != 0;
        const QString contents = plain(row.holder.type + " of " + wording::describe_items(row));
        rows.push_back({QString::number(row.holder.id.value),
                        {plain(row.holder.path()),
                         contents,
                         {},
                         row.holder.has(IsMeasuredInBytes) ? Cell::growth(Bytes{row.growth}) : Cell::count(row.growth),
                         Cell::size(hides_graph ? std::nullopt : std::optional(row.size()), largest),
                         row.kept_at ? plain(analysis::short_place(row.kept_at->place)) : QString(),
                         Cell::id(row.pid.value)},
                        item,
                        plain(wording::name_of_holder(row.holder)) + "\n" + contents});
        rows.back().cells[2].trend = heights_of(row.lengths);
    }
    return rows;
}

std::vector<Row> type_rows(const analysis::Report& report) {
    std::vector<Row> rows;
    for (const auto& [amount, growth] : report.types) {
        rows.push_back({plain(amount.type),
                        {plain(amount.type), Cell::growth(growth, report.types.front().growth),
                         Cell::size(amount.bytes), Cell::count(amount.objects)}});
    }
    return rows;
}

class HoldersView : public QWidget {
public:
    explicit HoldersView(Session& session)
        : session_(session), reason_(session.tasks(), "Reading the holders", [this] { refresh(); }) {
        holders_->allow_sorting();
        types_->allow_sorting();
        auto* layout = new QVBoxLayout(this);
        layout->setContentsMargins({});
        layout->addWidget(make_splitter("Holders and types", Qt::Vertical, {{holders_, 3}, {types_, 2}}));
        connect(&session, &Session::report_changed, this, when_shown(*this, [this] {
            refresh();
            if (session_.report() != nullptr && session_.report()->holders.empty()) {
                session_.ask(reason_, [](const analysis::Scope& scope, const analysis::SiteQuery& /*query*/) {
                    return plain(wording::explain_no_holders(scope));
                });
            }
        }));
        connect(holders_, &ListView::chosen, this,
                [this](const Row& row) { session_.choose_holder(session_.report()->holders.at(row.item)); });
    }

private:
    void refresh() {
        const analysis::Report* report = session_.report();
        const QString if_empty = report == nullptr          ? session_.why_no_report()
                                 : !report->holders.empty() ? "No holder's path has the filter's text."
                                 : reason_.answer()         ? *reason_.answer()
                                                            : reason_.why_missing();
        holders_->show_rows(report != nullptr ? holder_rows(*report) : std::vector<Row>{}, if_empty);
        types_->show_rows(report != nullptr ? type_rows(*report) : std::vector<Row>{},
                          "Python's types are estimated at each census, if there are stacks.");
    }

    Session& session_;
    ListView* holders_ = new ListView(
        "Holders", {{"Holder", Column::Text, "Containers that have grown. Click one to see the line that adds to it"},
                    {"Contents"},
                    {"Trend", Column::Trend, "Its length since it was first seen in the selection, from zero"},
                    {"Gained", Column::Count, "Items, over the same time. Bytes, if its items have filled up"},
                    {"Size", Column::Size, "Estimated from some of its items. A graph's cannot be seen"},
                    {"Kept at", Column::Text, "The line that adds to it"},
                    {"Pid", Column::Count}});
    ListView* types_ = new ListView("Python types", {{"Python type", Column::Text, "Estimated from the sampled blocks"},
                                                     {"Growth", Column::Size, "Between the first census and the last"},
                                                     {"Live", Column::Size},
                                                     {"Objects", Column::Count}});
    Query<QString> reason_;
};

}  // namespace

QWidget* make_holders_view(Session& session) {
    return new HoldersView(session);
}

}  // namespace memtide::ui
