#include "analysis/queries/periods.hpp"
#include "model/quantities.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

using analysis::PeriodRow;

class PeriodsView : public ListView {
public:
    explicit PeriodsView(Session& session)
        : ListView("Phases", {{"Phase or epoch"},
                              {"Time", Column::Count, "In CSV, in microseconds"},
                              {"Peak", Column::Size},
                              {"Growth", Column::Size, "Summed over all the times that the job was in it"}}),
          session_(session) {
        connect(&session, &Session::report_changed, this, when_shown(*this, [this] {
            session_.ask(periods_, [](const analysis::Scope& scope, const analysis::SiteQuery& /*query*/) {
                analysis::PeriodTables tables = analysis::period_tables(scope);
                tables.phases.insert(tables.phases.end(), tables.epochs.begin(), tables.epochs.end());
                return tables.phases;
            });
        }));
        connect(this, &ListView::chosen, this, [this](const Row& row) {
            const PeriodRow& period = periods_.answer()->at(row.item);
            session_.selection().select_period({period.name, period.range});
        });
    }

private:
    void refresh() {
        const std::vector<PeriodRow> periods = periods_.answer() ? *periods_.answer() : std::vector<PeriodRow>{};
        Bytes largest;
        for (const PeriodRow& period : periods) {
            largest = std::max(largest, Bytes{std::abs(period.growth.value_or(Bytes{}).count)});
        }
        std::vector<Row> list;
        for (const PeriodRow& period : periods) {
            Cell length(plain(format_time(period.length)));
            length.number = period.length.count();
            list.push_back(
                {plain(period.name),
                 {plain(period.name + (period.count > 1 ? ", " + format_count(period.count) + " times" : "")), length,
                  Cell::size(period.peak), Cell::growth(period.growth, largest)},
                 list.size()});
        }
        show_rows(std::move(list),
                  periods_.answer() ? "These processes have no phases or epochs." : periods_.why_missing());
    }

    Session& session_;
    Query<std::vector<PeriodRow>> periods_{session_.tasks(), "Reading the phases", [this] { refresh(); }};
};

}  // namespace

QWidget* make_periods_view(Session& session) {
    return new PeriodsView(session);
}

}  // namespace memtide::ui
