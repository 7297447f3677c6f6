#include "ui/capture/views.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

/// A row's item is its category, or this.
constexpr std::size_t total = category_count;

std::vector<Row> ledger_rows(const analysis::Report& report) {
    if (!report.after.has_ledger()) {
        return {};
    }
    const auto growth_of = [&](Category category) {
        return analysis::growth_between(report.before.categories[category], report.after.categories[category]);
    };
    std::vector<Category> categories(report.after.kinds().begin(), report.after.kinds().end());
    std::ranges::stable_sort(categories, std::greater{}, [&](Category category) {
        return std::pair(growth_of(category), report.after.categories[category]);
    });
    Bytes largest;
    for (const Category category : categories) {
        largest = std::max(largest, Bytes{std::abs(growth_of(category).value_or(Bytes{}).count)});
    }
    const CurveStyle footprint = style_of(analysis::CurveKind::Footprint);
    std::vector<Row> rows{
        {.key = footprint.name,
         .cells = {footprint.name, Cell::size(report.after.footprint),
                   Cell::growth(analysis::growth_between(report.before.footprint, report.after.footprint))},
         .item = total,
         .tip = footprint.name + ": " +
                (report.after.device.is_gpu ? style_of(analysis::CurveKind::GpuJob) : footprint).explanation + ".",
         .bold = true}};
    for (const Category category : categories) {
        const CurveStyle style = style_of(category);
        const auto size = report.after.categories[category];
        if (size.value_or(Bytes{}) == Bytes{} && growth_of(category).value_or(Bytes{}) == Bytes{}) {
            continue;
        }
        rows.push_back({style.name,
                        {style.name, Cell::size(size, report.after.footprint.value_or(Bytes{})),
                         Cell::growth(growth_of(category), largest)},
                        static_cast<std::size_t>(category),
                        style.name + ": " + style.explanation + "."});
        rows.back().cells.front().swatch = style.colour;
    }
    return rows;
}

}  // namespace

QWidget* make_ledger_view(Session& session) {
    auto* view = new ListView("Kinds", {{"Kind", Column::Text, "Click one to see only its sites"},
                                        {"Size", Column::Size, "At the end of the selection"},
                                        {"Growth", Column::Size, "Over the selection"}});
    view->setSelectionMode(ListView::SingleSelection);
    const auto refresh = [view, &session] {
        const analysis::Report* report = session.report();
        view->show_rows(report != nullptr ? ledger_rows(*report) : std::vector<Row>{},
                        report == nullptr ? session.why_no_report()
                        : report->run.is_imported()
                            ? "The imported files do not say what the memory is made of. A recording does."
                            : "No ledger was taken: the process was too brief, or an older memtide recorded it.");
        view->setColumnHidden(2, report != nullptr && report->query.is_moment());
        const auto category = session.selection().request().filter.category;
        view->point_to(category ? view->rows().find(style_of(*category).name) : QModelIndex());
    };
    QObject::connect(&session, &Session::report_changed, view, refresh);
    on_event(*view, QEvent::PaletteChange, refresh);
    QObject::connect(view, &ListView::chosen, view, [&session](const Row& row) {
        session.selection().select_category(row.item == total ? std::nullopt
                                                              : std::optional(static_cast<Category>(row.item)));
    });
    return view;
}

}  // namespace memtide::ui
