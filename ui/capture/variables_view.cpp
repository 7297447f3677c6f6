#include <QRegularExpression>

#include "analysis/queries/describe.hpp"
#include "analysis/queries/variables.hpp"
#include "model/text.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"
#include "ui/widgets/treemap.hpp"
#include "wording/holders.hpp"
#include "wording/peak.hpp"

namespace memtide::ui {
namespace {

using analysis::HolderRow;
using analysis::VariableRow;

/// The item of a row that stands for no holder.
constexpr std::size_t no_holder = SIZE_MAX;

struct Variables {
    std::vector<VariableRow> rows;
    std::string why_none;
};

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

Row group_of(const QString& key, const QString& name, Cell size, const std::vector<Row>& rows) {
    return {
        .key = key, .cells = {name, {}, {}, std::move(size)}, .item = no_holder, .children = [rows] { return rows; }};
}

std::vector<Row> holder_rows(const analysis::Report& report, Bytes largest, bool are_large) {
    std::vector<Row> rows;
    for (std::size_t item = 0; item < report.holders.size(); ++item) {
        const HolderRow& row = report.holders[item];
        const bool is_large = row.size() >= Bytes{mib} || row.holder.has(HasGraph) || item == 0;
        if (row.growth > 0 && is_large == are_large && mentions_text(row.holder.path(), report.query.filter.text)) {
            const QString contents = plain(row.holder.type + " of " + wording::describe_items(row));
            rows.push_back({QString::number(row.holder.id.value),
                            {plain(row.holder.path()),
                             contents,
                             {},
                             Cell::size(row.holder.has(HasGraph) ? std::nullopt : std::optional(row.size()), largest)},
                            item,
                            plain(wording::name_of_holder(row.holder)) + "\n" + contents +
                                (row.kept_at ? "\nKept at " + plain(analysis::short_place(row.kept_at->place)) : "")});
            rows.back().cells[2].trend = heights_of(row.lengths);
        }
    }
    return rows;
}

std::vector<Row> type_rows(const analysis::Report& report, Bytes largest) {
    std::vector<Row> rows;
    for (const auto& [amount, growth] : report.types) {
        rows.push_back({plain(amount.type),
                        {plain(amount.type),
                         Cell::count(amount.objects).text + " objects, " + Cell::growth(growth).text,
                         {},
                         Cell::size(amount.bytes, largest)},
                        no_holder});
    }
    return rows;
}

struct Leaf {
    /// Its process if there are several, its scope, and each step of its expression.
    QStringList steps;
    Row row;
};

QStringList steps_of(const VariableRow& row, bool names_process) {
    static const QRegularExpression before_step(R"((?=[.\[]))");
    const Variable& variable = row.variable;
    const QString scope = plain(variable.module + (variable.function.empty() ? "" : "." + variable.function) + ":");
    return (names_process ? QStringList{QString("pid %1 ").arg(row.pid.value)} : QStringList{})
           << scope << plain(variable.expression).split(before_step, Qt::SkipEmptyParts);
}

/// Steps that all of a branch's leaves share are one row.
std::vector<Row> tree_of(std::span<const Leaf> leaves, qsizetype depth, Bytes largest) {
    std::map<QString, std::vector<Leaf>> branches;
    for (const Leaf& leaf : leaves) {
        branches[leaf.steps.value(depth)].push_back(leaf);
    }
    std::vector<Row> rows;
    for (const auto& [step, below] : branches) {
        const QStringList& steps = below.front().steps;
        qsizetype end = depth;
        while (end < steps.size() &&
               std::ranges::all_of(below, [&](const Leaf& leaf) { return leaf.steps.value(end) == steps[end]; })) {
            ++end;
        }
        const QString name = step.isEmpty() ? "the rest of it" : steps.mid(depth, end - depth).join("");
        if (below.size() == 1 || step.isEmpty()) {
            for (const Leaf& leaf : below) {
                rows.emplace_back(leaf.row).cells[0].text = name;
            }
            continue;
        }
        Bytes sum;
        for (const Leaf& leaf : below) {
            sum.count += *leaf.row.cells[3].number;
        }
        rows.push_back(group_of(name, name, Cell::size(sum, largest), tree_of(below, end, largest)));
    }
    std::ranges::stable_sort(rows, std::greater{}, [](const Row& row) { return row.cells[3].number; });
    return rows;
}

class VariablesView : public QWidget {
public:
    explicit VariablesView(Session& session) : session_(session) {
        list_->setRootIsDecorated(true);
        setLayout(make_row({make_splitter("Variables and treemap", Qt::Horizontal, {{list_, 64}, {treemap_, 36}})}));
        setFocusProxy(list_);
        connect(&session, &Session::report_changed, this, when_shown(*this, [this] {
            // The rows point into the report.
            refresh();
            session_.ask(variables_, [](const analysis::Scope& scope, const analysis::SiteQuery& query) {
                return Variables{analysis::variables_near(scope, query.range.to).rows,
                                 wording::explain_no_holders(scope)};
            });
        }));
        connect(list_, &ListView::chosen, this, &VariablesView::choose);
        connect(treemap_, &Treemap::chosen, this, [this](const QString& key) {
            if (const QModelIndex index = list_->rows().find_anywhere(key); index.isValid()) {
                list_->point_to(index);
                choose(list_->rows().row_at(index));
            }
        });
        list_->expand_new_rows([](const Row& row) { return !row.muted; });
        on_event(*this, QEvent::PaletteChange, [this] { refresh(); });
    }

private:
    void choose(const Row& row) {
        treemap_->mark_selected(row.key);
        if (row.item != no_holder) {
            session_.choose_holder(session_.report()->holders.at(row.item));
        }
    }

    std::vector<Leaf> leaves_of(const std::vector<VariableRow>& all, Bytes largest) {
        const analysis::Report& report = *session_.report();
        const analysis::Finding* culprit = session_.culprit();
        const bool has_several = std::ranges::any_of(all, [&](const auto& row) { return row.pid != all.front().pid; });
        std::vector<Leaf> leaves;
        std::vector<Treemap::Tile> tiles;
        for (const VariableRow& row : all) {
            const std::string path = row.variable.path();
            if (!mentions_text(path, report.query.filter.text)) {
                continue;
            }
            const QStringList steps = steps_of(row, has_several);
            const QString contents = plain(wording::describe_contents(row.variable));
            const auto holder = std::ranges::find_if(report.holders, [&](const HolderRow& each) {
                return each.pid == row.pid && each.holder.path() == path;
            });
            Row shown{
                steps.join(""),
                {{}, contents, {}, Cell::size(row.variable.bytes, largest)},
                holder == report.holders.end() ? no_holder : static_cast<std::size_t>(holder - report.holders.begin()),
                steps.join("") + "\n" + contents};
            shown.cells[3].text = plain(wording::size_of(row.variable));
            const bool is_culprit = culprit != nullptr && culprit->holder && culprit->holder->row.holder.path() == path;
            tiles.push_back({shown.key, plain(row.variable.expression), shown.cells[3].text,
                             static_cast<double>(row.variable.bytes.count),
                             is_culprit ? growth_colour(1) : series_colour(tiles.size())});
            leaves.push_back({steps, std::move(shown)});
        }
        treemap_->show_tiles(std::move(tiles));
        return leaves;
    }

    void refresh() {
        const analysis::Report* report = session_.report();
        if (report == nullptr || !variables_.answer()) {
            treemap_->show_tiles({});
            return list_->show_rows({}, report == nullptr ? session_.why_no_report() : variables_.why_missing());
        }
        const Bytes whole = report->after.footprint.value_or(Bytes{});
        std::vector<Row> rows = tree_of(leaves_of(variables_.answer()->rows, whole), 0, whole);
        const std::vector<Row> holders = holder_rows(*report, whole, true);
        list_->setColumnHidden(2, holders.empty());
        if (!holders.empty()) {
            rows.insert(rows.begin(), group_of("growing", "Growing", {}, holders));
        }
        if (const std::vector<Row> small = holder_rows(*report, whole, false); !small.empty()) {
            rows.emplace_back(group_of("small", QString("%1 small ones that grow").arg(small.size()), {}, small))
                .muted = true;
        }
        if (!report->types.empty() && report->query.filter.text.empty()) {
            rows.emplace_back(group_of("types", "By Python type", {}, type_rows(*report, whole))).muted = true;
        }
        list_->show_rows(std::move(rows), report->query.filter.text.empty()
                                              ? plain(variables_.answer()->why_none)
                                              : "No variable's name has the filter's text.");
    }

    Session& session_;
    ListView* list_ = new ListView("Variables", {{"Variable"},
                                                 {"Contents"},
                                                 {"Trend", Column::Trend, "Its length over the selection, from zero"},
                                                 {"Size", Column::Size, "~ marks an estimate from some of its items"}});
    Treemap* treemap_ = new Treemap("Treemap");
    Query<Variables> variables_{session_.tasks(), "Reading the variables", [this] { refresh(); }};
};

}  // namespace

QWidget* make_variables_view(Session& session) {
    return new VariablesView(session);
}

}  // namespace memtide::ui
