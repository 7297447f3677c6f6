#include "ui/compare/change_views.hpp"

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/calls/flame_panel.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

using analysis::Comparison;
using analysis::SortBy;

QString why_no_sites(const Comparison& comparison) {
    return comparison.before.has_stacks && comparison.after.has_stacks
               ? "Nothing that matches is live in either run at this point."
               : "Sites can be compared only if both runs have stacks: launch them, or attach and inject the probe.";
}

ListView* follow(RunPair& pair, ListView* view, const std::function<std::vector<Row>(const Comparison&)>& rows_of,
                 const std::function<QString(const Comparison&)>& if_empty) {
    const auto refresh = [=, &pair] {
        const auto& comparison = pair.comparison();
        view->show_rows(comparison ? rows_of(*comparison) : std::vector<Row>{},
                        comparison ? if_empty(*comparison) : pair.why_missing());
    };
    QObject::connect(&pair, &RunPair::comparison_changed, view, refresh);
    on_event(*view, QEvent::PaletteChange, refresh);
    return view;
}

std::vector<Row> ledger_rows(const Comparison& comparison) {
    const analysis::Balance& before = comparison.before.balance;
    const analysis::Balance& after = comparison.after.balance;
    const auto size_of_change = [&](Category category) {
        return Bytes{std::abs(
            analysis::growth_between(before.categories[category], after.categories[category]).value_or(Bytes{}).count)};
    };
    std::vector<Category> categories(categories_of(after.device).begin(), categories_of(after.device).end());
    std::ranges::stable_sort(categories, std::greater{}, size_of_change);
    const auto row_of = [](const QString& name, std::optional<Bytes> earlier, std::optional<Bytes> later,
                           Bytes largest) {
        return Row{name,
                   {name, Cell::size(earlier), Cell::size(later),
                    Cell::growth(analysis::growth_between(earlier, later), largest)}};
    };
    std::vector<Row> rows{row_of("Peak", comparison.before.peak, comparison.after.peak, {}),
                          row_of("Footprint", before.footprint, after.footprint, {})};
    rows[0].tip = "The highest footprint of the whole run.";
    rows[1].tip = "At the point compared: " + style_of(analysis::CurveKind::Footprint).explanation + ".";
    rows[0].bold = rows[1].bold = true;
    for (const Category category : categories) {
        if (before.categories[category] > Bytes{} || after.categories[category] > Bytes{}) {
            const CurveStyle style = style_of(category);
            Row& row = rows.emplace_back(row_of(style.name, before.categories[category], after.categories[category],
                                                size_of_change(categories.front())));
            row.cells.front().swatch = style.colour;
            row.tip = style.name + ": " + style.explanation + ".";
        }
    }
    return rows;
}

Row row_of(const analysis::SiteChange& site, Bytes largest) {
    const analysis::SiteSizes sizes = site.tally.sizes();
    const QString place = plain(analysis::short_place(site.place));
    const QString earlier = plain(analysis::short_place(site.earlier_place.value_or(site.place)));
    const bool is_clear = analysis::is_significant(site.tally);
    return {.key = plain(analysis::describe(site.place)),
            .cells = {place, plain(site.source.empty() ? site.place.function : trim(site.source)),
                      Cell::size(Bytes{site.tally.before.bytes}), Cell::size(sizes.live),
                      Cell::growth(sizes.growth, largest)},
            .tip = plain(analysis::describe(site.place)) + (earlier != place ? "\nIt was " + earlier : "") +
                   "\nThe change has a standard error of " + plain(format_bytes(sizes.growth_error)),
            .muted = !is_clear};
}

std::vector<Row> site_rows(const Comparison& comparison) {
    std::vector<Row> rows;
    std::vector<Row> noise;
    for (std::size_t item = 0; item < comparison.sites.size(); ++item) {
        Row row =
            row_of(comparison.sites[item], Bytes{std::abs(comparison.sites.front().tally.by(SortBy::Growth).count)});
        row.item = item;
        (row.muted ? noise : rows).push_back(std::move(row));
    }
    if (rows.empty() || noise.empty()) {
        return rows.empty() ? noise : rows;
    }
    rows.push_back({.key = "noise",
                    .cells = {QString("%1 more").arg(noise.size()), QString("unchanged, or within the noise")},
                    .item = noise.front().item,
                    .muted = true,
                    .children = [noise] { return noise; }});
    return rows;
}

std::vector<Row> variable_rows(const Comparison& comparison) {
    std::vector<Row> rows;
    for (const analysis::VariableChange& change : comparison.variables) {
        const Bytes largest{std::abs((comparison.variables.front().after - comparison.variables.front().before).count)};
        rows.push_back({plain(change.path),
                        {plain(change.path), plain(change.type), Cell::size(change.before), Cell::size(change.after),
                         Cell::growth(change.after - change.before, largest)}});
    }
    const auto cell = [](std::optional<std::int64_t> count) { return count ? Cell::count(*count) : Cell("–"); };
    for (const analysis::HolderChange& change : comparison.holders) {
        rows.push_back({.key = "length of " + plain(change.path),
                        .cells = {plain(change.path), "items in the " + plain(change.type), cell(change.before_items),
                                  cell(change.after_items)},
                        .tip = "A dash means that it was not seen to grow."});
    }
    return rows;
}

std::vector<Row> period_rows(const Comparison& comparison) {
    std::vector<Row> rows;
    for (const auto* changes : {&comparison.phases, &comparison.epochs}) {
        for (const auto& [before, after] : *changes) {
            rows.push_back({plain(after.name),
                            {plain(after.name), Cell::size(before.peak), Cell::size(after.peak),
                             Cell::growth(before.growth), Cell::growth(after.growth)}});
        }
    }
    return rows;
}

QString change_of(const analysis::CallNode& node) {
    return plain(format_bytes({node.total.before.bytes}) + " → " + format_bytes({node.total.after.bytes}));
}

QColor colour_of_change(const analysis::CallNode& node) {
    const double share = static_cast<double>(node.total.by(SortBy::Growth).count) / node.weight;
    return analysis::is_significant(node.total) && std::abs(share) > 0.01
               ? tinted(growth_colour(share), 0.15 + 0.4 * std::min(1.0, std::abs(share)))
               : tinted(muted_text(), 0.2);
}

}  // namespace

QWidget* make_ledger_changes(RunPair& pair) {
    auto* view = new ListView("Change by kind",
                              {{"Kind"}, {"Before", Column::Size}, {"After", Column::Size}, {"Change", Column::Size}});
    return follow(pair, view, ledger_rows, [](const Comparison&) { return QString(); });
}

QWidget* make_site_changes(RunPair& pair) {
    auto* view =
        new ListView("Change by line",
                     {{"Line", Column::Text, "Lines are matched although they or their folders have moved"},
                      {"Code", Column::Code},
                      {"Before", Column::Size, "Live at the moment compared, or gained within the range"},
                      {"After", Column::Size},
                      {"Change", Column::Size, "A row is grey where the change is within three standard errors"}},
                     1);
    view->setRootIsDecorated(true);
    QObject::connect(view, &ListView::chosen, view, [&pair](const Row& row) { pair.choose_site(row.item); });
    follow(pair, view, site_rows, why_no_sites);
    QObject::connect(&pair, &RunPair::comparison_changed, view, [view] { view->point_to(view->rows().index(0, 0)); });
    return view;
}

QWidget* make_variable_changes(RunPair& pair) {
    constexpr const char* when = "What it retains at that run's peak, or how many items it has";
    auto* view = new ListView("Change by variable", {{"Variable"},
                                                     {"Type"},
                                                     {"Before", Column::Size, when},
                                                     {"After", Column::Size, when},
                                                     {"Change", Column::Size}});
    return follow(pair, view, variable_rows,
                  [](const Comparison&) { return QString("No variable that was read in both differs."); });
}

QWidget* make_period_changes(RunPair& pair) {
    auto* view = new ListView("Change by phase", {{"Phase or epoch"},
                                                  {"Peak before", Column::Size},
                                                  {"Peak after", Column::Size},
                                                  {"Growth before", Column::Size},
                                                  {"Growth after", Column::Size}});
    return follow(pair, view, period_rows,
                  [](const Comparison&) { return QString("The runs have no phase in common."); });
}

QWidget* make_flame_changes(RunPair& pair) {
    auto* panel = new FlamePanel("Differential flame graph");
    auto* key = new ElidedLabel("Key");
    key->setText(
        "Green fell and orange rose; grey is within sampling error. A box is as wide as the larger of its two sizes.");
    key->setForegroundRole(QPalette::PlaceholderText);
    key->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    panel->layout()->addWidget(key);
    QObject::connect(panel, &FlamePanel::shape_changed, panel, [panel, &pair] {
        pair.change([&](analysis::CompareRequest& request) { request.tree = panel->shape(); });
    });
    QObject::connect(&pair, &RunPair::comparison_changed, panel, [panel, &pair] {
        const auto& comparison = pair.comparison();
        panel->graph().show_flames(
            comparison ? Flames{{comparison, &comparison->tree}, change_of, colour_of_change, why_no_sites(*comparison)}
                       : Flames{.if_empty = pair.why_missing()});
    });
    return panel;
}

}  // namespace memtide::ui
