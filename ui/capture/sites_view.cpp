#include <QHeaderView>

#include "analysis/queries/describe.hpp"
#include "analysis/queries/history.hpp"
#include "model/text.hpp"
#include "ui/capture/hidden_sites.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/report.hpp"

namespace memtide::ui {
namespace {

using analysis::GroupBy;
using analysis::SortBy;
/// By a row's key.
using Trends = std::map<QString, std::vector<double>>;

/// In the order of SortBy.
constexpr std::array measure_columns{3, 4, 8, 9};

std::vector<Column> columns() {
    return {{"Line", Column::Text, "The innermost frame in your own code"},
            {"Code", Column::Code, "The source line, or else the function"},
            {"Trend", Column::Trend, "Live bytes over the selection, or for a moment over the whole run"},
            {"Growth", Column::Size, "The change in live bytes over the selection"},
            {"Live", Column::Size, "Allocated and not yet freed at the end of the selection"},
            {"±", Column::Size, "One standard error of Live, from sampling"},
            {"Blocks", Column::Count, "The estimated number of live blocks"},
            {"Average", Column::Size, "The size of a live block, or if there are none, of an allocated one"},
            {"At peak", Column::Size, "Live at the highest moment within the selection"},
            {"Allocated", Column::Size, "All that was allocated within the selection, freed or not"}};
}

QString key_of(const analysis::Site& site, GroupBy grouping) {
    return grouping == GroupBy::Stack ? QString::number(site.heaviest.value) : plain(analysis::describe(site.place));
}

std::optional<Bytes> average_of(const analysis::SiteSizes& sizes) {
    return sizes.blocks > 0             ? std::optional(Bytes{sizes.live.count / sizes.blocks})
           : sizes.allocated_blocks > 0 ? std::optional(Bytes{sizes.allocated.count / sizes.allocated_blocks})
                                        : std::nullopt;
}

/// From zero, so that a plateau with noise on it looks flat. Lows and highs take turns, so that churn looks jagged.
std::vector<double> heights_of(const Series& history, TimeRange range) {
    constexpr int points = 32;
    std::vector<double> heights;
    for (int point = 0; point <= points; ++point) {
        const auto time_of = [&](int place) { return range.from + range.length() * std::max(place, 0) / points; };
        std::int64_t level = analysis::point_at(history, time_of(point)).value_or(Point{}).value;
        for (const Point& each : analysis::points_in(history, {time_of(point - 1), time_of(point)})) {
            level = point % 2 == 0 ? std::min(level, each.value) : std::max(level, each.value);
        }
        heights.push_back(static_cast<double>(level));
    }
    const double highest = std::max(1.0, std::ranges::max(heights));
    for (double& height : heights) {
        height = std::max(0.0, height / highest);
    }
    return heights;
}

Trends read_trends(const analysis::Scope& scope, const analysis::SiteQuery& query,
                   std::span<const analysis::Site> sites) {
    const TimeRange range = query.is_moment() ? scope.lifetime() : query.range;
    std::vector<std::vector<StackId>> groups;
    std::ranges::transform(sites, std::back_inserter(groups), &analysis::Site::stacks);
    const std::vector<Series> histories = analysis::live_histories(scope, groups, range);
    Trends trends;
    for (std::size_t site = 0; site < sites.size(); ++site) {
        trends[key_of(sites[site], query.group_by)] = heights_of(histories[site], range);
    }
    return trends;
}

class SitesView : public ListView {
public:
    explicit SitesView(Session& session)
        : ListView("Lines", columns(), 1),
          session_(session),
          trends_(session.tasks(), "Reading the trends", [this] { refresh(); }) {
        header()->setSectionsClickable(true);
        setRootIsDecorated(true);
        hide_ = make_action(*this, {"&Hide in this view", {Qt::Key_Delete}}, [this] {
            if (const auto rule = current_rule()) {
                session_.selection().hide(*rule);
            }
        });
        hide_->setShortcutContext(Qt::WidgetShortcut);
        hide_always_ = make_action(*this, {"Hide in &every capture"}, [this] {
            if (const auto rule = current_rule()) {
                hide_everywhere(*this, session_, *rule);
            }
        });
        all_columns_ = make_action(*this, {"&All columns"}, [this] { refresh(); });
        all_columns_->setCheckable(true);
        connect(this, &ListView::chosen, this, [this](const Row& row) {
            row.item == fold ? expand(currentIndex().siblingAtColumn(0)) : session_.choose_site(row.item);
        });
        connect(header(), &QHeaderView::sectionClicked, this, [this](int column) {
            if (const auto* found = std::ranges::find(measure_columns, column); found != measure_columns.end()) {
                session_.selection().sort_by(static_cast<SortBy>(found - measure_columns.begin()));
            }
        });
        connect(&session, &Session::report_changed, this, &SitesView::refresh);
        connect(&session, &Session::report_changed, this, when_shown(*this, [this] { load_trends(); }));
        connect(&session, &Session::focus_moved, this, &SitesView::show_choice);
    }

private:
    /// The item of the row that the noise is folded into.
    static constexpr std::size_t fold = SIZE_MAX;

    std::optional<analysis::Suppression> current_rule() const {
        if (current_row() == nullptr || current_row()->item == fold) {
            return std::nullopt;
        }
        const analysis::Site& site = session_.report()->table.sites.at(current_row()->item);
        return analysis::suppression_for(site.place, site.source.value_or(""));
    }

    void load_trends() {
        const analysis::Report* report = session_.report();
        session_.ask(trends_, [sites = report != nullptr ? report->table.sites : std::vector<analysis::Site>{}](
                                  const analysis::Scope& scope, const analysis::SiteQuery& query) {
            return read_trends(scope, query, sites);
        });
    }

    Row row_of(const analysis::Site& site, const analysis::SiteQuery& query, Bytes largest) const {
        const analysis::SiteSizes& sizes = site.sizes;
        const auto bar = [&](SortBy measure) { return measure == query.sort_by ? largest : Bytes{}; };
        Row row{
            .key = key_of(site, query.group_by),
            .cells = {plain(analysis::short_place(site.place)),
                      plain(site.source ? trim(*site.source) : site.place.function),
                      {},
                      Cell::growth(sizes.growth, bar(SortBy::Growth)),
                      Cell::size(sizes.live, bar(SortBy::Live)),
                      Cell::size(sizes.error),
                      session_.report()->knows_blocks() ? Cell::count(sizes.blocks) : Cell::size(std::nullopt),
                      Cell::size(average_of(sizes)),
                      Cell::size(sizes.at_peak, bar(SortBy::Peak)),
                      Cell::size(session_.report()->knows_allocated() ? std::optional(sizes.allocated) : std::nullopt,
                                 bar(SortBy::Allocated))}};
        row.tip = plain(analysis::describe(site.place)) + (site.source ? "\n" + row.cells[1].text : "") + "\nMostly " +
                  plain(analysis::describe(site.domain));
        if (const auto& trends = trends_.answer(); trends && trends->contains(row.key)) {
            row.cells[2].trend = trends->at(row.key);
        }
        return row;
    }

    void refresh() {
        const analysis::Report* report = session_.report();
        hide_->setEnabled(report != nullptr && !report->table.sites.empty() &&
                          report->query.group_by != GroupBy::Library);
        hide_always_->setEnabled(hide_->isEnabled());
        if (report == nullptr) {
            return show_rows({}, session_.why_no_report());
        }
        const analysis::SiteQuery& query = report->query;
        Bytes largest;
        for (const analysis::Site& site : report->table.sites) {
            largest = std::max(largest, Bytes{std::abs(site.sizes.by(query.sort_by).count)});
        }
        std::vector<Row> list;
        std::vector<Row> noise;
        for (const analysis::Site& site : report->table.sites) {
            const bool tells = query.sort_by == SortBy::Growth
                                   ? site.sizes.clearly_grew() || site.sizes.growth < Bytes{-mib}
                                   : site.sizes.by(query.sort_by).count > largest.count / 200;
            (tells ? list : noise).emplace_back(row_of(site, query, largest)).item =
                static_cast<std::size_t>(&site - report->table.sites.data());
        }
        // A fold with nothing beside it would be an empty table.
        if (list.empty() || noise.size() == 1) {
            std::ranges::move(noise, std::back_inserter(list));
        } else if (!noise.empty()) {
            list.push_back({.key = "noise",
                            .cells = {QString("%1 more").arg(noise.size()),
                                      QString(query.sort_by == SortBy::Growth ? "unchanged, or within the noise"
                                                                              : "each too small to matter")},
                            .item = fold,
                            .muted = true,
                            .children = [noise] { return noise; }});
        }
        show_rows(std::move(list), plain(wording::explain_empty_table(*report)));
        const bool has_code = query.group_by != GroupBy::File && query.group_by != GroupBy::Library;
        setColumnHidden(1, !has_code);
        header()->setSectionResizeMode(0, has_code ? QHeaderView::ResizeToContents : QHeaderView::Stretch);
        for (int column = measure_columns.front(); column < rows().columnCount(); ++column) {
            const bool needs_range = column == measure_columns.front() || column >= measure_columns[2];
            setColumnHidden(column, all_columns_->isChecked()
                                        ? needs_range && query.is_moment()
                                        : column != measure_columns.at(static_cast<std::size_t>(query.sort_by)));
        }
        show_choice();
    }

    void show_choice() {
        if (!session_.site_row()) {
            return point_to({});
        }
        const analysis::Report& report = *session_.report();
        point_to(rows().find_anywhere(key_of(report.table.sites.at(*session_.site_row()), report.query.group_by)));
    }

    Session& session_;
    QAction* hide_ = nullptr;
    QAction* hide_always_ = nullptr;
    QAction* all_columns_ = nullptr;
    Query<Trends> trends_;
};

}  // namespace

QWidget* make_sites_view(Session& session) {
    return new SitesView(session);
}

}  // namespace memtide::ui
