#include "ui/compare/change_views.hpp"

#include <QHeaderView>

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/calls/flame_panel.hpp"
#include "ui/capture/summary.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"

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

std::vector<Row> site_rows(const Comparison& comparison) {
    std::vector<Row> rows;
    for (const analysis::SiteChange& site : comparison.sites) {
        const Bytes largest{std::abs(comparison.sites.front().tally.by(SortBy::Growth).count)};
        const analysis::SiteSizes sizes = site.tally.sizes();
        const QString place = plain(analysis::short_place(site.place));
        const QString earlier = plain(analysis::short_place(site.earlier_place.value_or(site.place)));
        const bool same_file = place.contains(':') && earlier.section(':', 0, -2) == place.section(':', 0, -2);
        const bool clear = analysis::is_significant(site.tally);
        rows.push_back(
            {.key = plain(analysis::describe(site.place)),
             .cells = {place, plain(site.source.empty() ? site.place.function : trim(site.source)),
                       Cell::size(Bytes{site.tally.before.bytes}), Cell::size(sizes.live),
                       Cell::growth(sizes.growth, largest), Cell::size(sizes.growth_error),
                       !site.earlier_place && clear ? "new"
                       : earlier != place ? "was " + (same_file ? "line " + earlier.section(':', -1) : earlier)
                                          : QString()},
             .tip =
                 plain(analysis::describe(site.place)) + (clear ? "" : "\nSampling alone could explain this change."),
             .muted = !clear});
    }
    return rows;
}

std::vector<Row> finding_rows(const Comparison& comparison) {
    std::vector<Row> rows;
    for (const auto& [name, run] : {std::pair{"Before", &comparison.before}, std::pair{"After", &comparison.after}}) {
        const auto add = [&, side = QString(name)](const QString& text) {
            rows.push_back({.key = side + text, .cells = {side, text}, .tip = text});
        };
        add(verdict_of(run->diagnosis) + ". " + plain(wording::explain(run->diagnosis)));
        rows.back().bold = true;
        for (const analysis::Finding& finding : run->diagnosis.findings) {
            const wording::FindingText text = wording::text_of(finding);
            add(plain(text.headline));
            add("    " + plain(text.cause));
        }
    }
    return rows;
}

std::vector<Row> difference_rows(const Comparison& comparison) {
    std::vector<Row> rows;
    for (const analysis::Difference& each : comparison.differences) {
        rows.push_back({.key = plain(each.what),
                        .cells = {plain(each.what), plain(each.before), plain(each.after)},
                        .tip = "Before: " + plain(each.before) + "\nAfter: " + plain(each.after)});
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
    auto* view =
        new ListView("Change by category",
                     {{"Category"}, {"Before", Column::Size}, {"After", Column::Size}, {"Change", Column::Size}});
    return follow(pair, view, ledger_rows, [](const Comparison&) { return QString(); });
}

QWidget* make_site_changes(RunPair& pair) {
    auto* view =
        new ListView("Change by site",
                     {{"Site"},
                      {"Code"},
                      {"Before", Column::Size},
                      {"After", Column::Size},
                      {"Change", Column::Size, "A row is grey where the change is within three standard errors"},
                      {"±", Column::Size, "One standard error of the change, from sampling"},
                      {"Note", Column::Text, "Sites are matched although their lines or folders have moved"}},
                     1);
    view->allow_sorting();
    return follow(pair, view, site_rows, why_no_sites);
}

QWidget* make_finding_changes(RunPair& pair) {
    return follow(pair, new ListView("Findings of both", {{"Run"}, {"Finding"}}, 1), finding_rows,
                  [](const Comparison&) { return QString(); });
}

QWidget* make_holder_changes(RunPair& pair) {
    constexpr const char* items = "Items at the point compared, or a dash if it was not seen to grow";
    auto* view = new ListView(
        "Changes by holder", {{"Holder"}, {"Type"}, {"Before", Column::Count, items}, {"After", Column::Count, items}});
    const auto rows_of = [](const Comparison& comparison) {
        const auto cell = [](std::optional<std::int64_t> count) { return count ? Cell::count(*count) : Cell("–"); };
        std::vector<Row> rows;
        for (const analysis::HolderChange& change : comparison.holders) {
            rows.push_back(
                {plain(change.path),
                 {plain(change.path), plain(change.type), cell(change.before_items), cell(change.after_items)}});
        }
        return rows;
    };
    return follow(pair, view, rows_of,
                  [](const Comparison&) { return QString("No Python container was seen to grow in either run."); });
}

QWidget* make_variable_changes(RunPair& pair) {
    constexpr const char* when = "What it retains at that run's peak";
    auto* view = new ListView("Changes by variable", {{"Variable"},
                                                      {"Type"},
                                                      {"Before", Column::Size, when},
                                                      {"After", Column::Size, when},
                                                      {"Change", Column::Size}});
    const auto rows_of = [](const Comparison& comparison) {
        std::vector<Row> rows;
        for (const analysis::VariableChange& change : comparison.variables) {
            const Bytes largest{
                std::abs((comparison.variables.front().after - comparison.variables.front().before).count)};
            rows.push_back({plain(change.path),
                            {plain(change.path), plain(change.type), Cell::size(change.before),
                             Cell::size(change.after), Cell::growth(change.after - change.before, largest)}});
        }
        return rows;
    };
    return follow(pair, view, rows_of, [](const Comparison&) {
        return QString("No variable that was read in both runs differs at their peaks.");
    });
}

QWidget* make_differences(RunPair& pair) {
    auto* view = new ListView("What differed", {{"What"}, {"Before"}, {"After"}}, 2);
    view->header()->setSectionResizeMode(1, QHeaderView::Stretch);
    // Commands and paths mostly differ at their ends.
    view->setTextElideMode(Qt::ElideLeft);
    return follow(pair, view, difference_rows,
                  [](const Comparison&) { return QString("Command, Python and libraries are the same."); });
}

QWidget* make_flame_changes(RunPair& pair) {
    auto* panel = new FlamePanel("Differential flame graph");
    auto* key = new ElidedLabel("Key");
    key->setText(
        "Blue fell and red rose; grey is within sampling error. A box is as wide as the larger of its two sizes.");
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
