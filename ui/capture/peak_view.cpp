#include "analysis/queries/describe.hpp"
#include "model/text.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/theme.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/peak.hpp"

namespace memtide::ui {
namespace {

using analysis::Peak;

/// The item of a row that is no line.
constexpr std::size_t no_site = SIZE_MAX;

Row part_of_peak(const Peak& peak, const QString& name, Bytes bytes, const QString& detail) {
    return {
        name, {name, Cell::size(bytes, peak.bytes), detail}, no_site, detail.isEmpty() ? name : name + "\n" + detail};
}

std::vector<Row> saving_rows(const Peak& peak) {
    std::vector<Row> rows;
    for (const analysis::Saving& saving : peak.savings) {
        rows.push_back(
            part_of_peak(peak, plain(wording::subject_of(saving)), saving.bytes, plain(wording::describe(saving))));
    }
    return rows;
}

std::vector<Row> variable_rows(const Peak& peak) {
    const auto& all = peak.variables.rows;
    const bool has_several = std::ranges::any_of(all, [&](const auto& row) { return row.pid != all.front().pid; });
    std::vector<Row> rows;
    for (const auto& [variable, image, pid] : all) {
        const QString process = has_several ? QString(" (pid %1)").arg(pid.value) : "";
        rows.push_back(part_of_peak(peak, plain(variable.path()) + process, variable.bytes,
                                    plain(wording::describe_contents(variable))));
        rows.back().cells[1].text = plain(wording::size_of(variable));
    }
    return rows;
}

std::vector<Row> role_rows(const Peak& peak) {
    std::vector<Row> rows;
    for (const Role role : all_roles) {
        if (peak.roles && (*peak.roles)[role] > Bytes{}) {
            rows.push_back(part_of_peak(peak, capitalised(plain(wording::describe(role))), (*peak.roles)[role], {}));
        }
    }
    return rows;
}

std::vector<Row> line_rows(const Peak& peak) {
    std::vector<Row> rows;
    for (const analysis::Site& site : peak.sites) {
        rows.push_back(part_of_peak(peak, plain(analysis::short_place(site.place)), site.sizes.live,
                                    plain(site.source ? trim(*site.source) : site.place.function)));
        rows.back().key = plain(analysis::describe(site.place));
        rows.back().item = rows.size() - 1;
    }
    return rows;
}

std::vector<Row> category_rows(const Peak& peak) {
    std::vector<Row> rows;
    for (const Category category : peak.balance.kinds()) {
        if (const Bytes bytes = peak.balance.categories[category].value_or(Bytes{});
            bytes.count > peak.bytes.count / 200) {
            const CurveStyle style = style_of(category);
            rows.push_back(part_of_peak(peak, style.name, bytes, capitalised(style.explanation)));
            rows.back().cells.front().swatch = style.colour;
        }
    }
    std::ranges::stable_sort(rows, std::greater{}, [](const Row& row) { return row.cells[1].number; });
    return rows;
}

std::vector<Row> peak_rows(const Peak& peak) {
    std::vector<Row> groups;
    for (const auto& [title, rows] : {std::pair{"What would lower it", saving_rows(peak)},
                                      {"Variables", variable_rows(peak)},
                                      {"Roles", role_rows(peak)},
                                      {"Lines", line_rows(peak)},
                                      {"Categories", category_rows(peak)}}) {
        if (!rows.empty()) {
            groups.push_back({.key = title,
                              .cells = {QString(title), {}, {}},
                              .item = no_site,
                              .bold = true,
                              .children = [children = rows] { return children; }});
        }
    }
    return groups;
}

class PeakView : public QWidget {
public:
    explicit PeakView(Session& session)
        : session_(session), peak_(session.tasks(), "Explaining the peak", [this] { refresh(); }) {
        lay_out(*this, make_row({headline_}), parts_);
        setFocusProxy(parts_);
        connect(&session, &Session::report_changed, this, when_shown(*this, [this] { load(); }));
        connect(&session, &Session::cleared, this, [this] { peak_.clear(); });
        connect(parts_, &ListView::chosen, this, [this](const Row& row) {
            if (row.item != no_site) {
                const analysis::Site site = peak_.answer()->sites.at(row.item);
                session_.select_peak();
                session_.choose({plain(analysis::short_name(site.place)), site.stacks, site.heaviest});
            }
        });
        connect(&parts_->rows(), &RowModel::rowsInserted, this, [this](const QModelIndex& parent, int first, int last) {
            for (int row = first; row <= last && !parent.isValid(); ++row) {
                parts_->expand(parts_->rows().index(row, 0));
            }
        });
        on_event(*this, QEvent::PaletteChange, [this] { refresh(); });
    }

private:
    void load() {
        constexpr std::size_t most_lines = 12;
        session_.ask(peak_, [](const analysis::Scope& scope, const analysis::SiteQuery& query) {
            return analysis::explain_peak(scope, query.filter.hidden, most_lines).value_or(Peak{});
        });
    }

    void refresh() {
        const Peak* peak = session_.report() != nullptr && peak_.answer() && peak_.answer()->bytes > Bytes{}
                               ? peak_.answer().get()
                               : nullptr;
        headline_->setText(peak != nullptr ? plain(wording::headline_of(*peak) + " " +
                                                   wording::explain_variables(*peak, session_.report()->run))
                                                 .trimmed()
                                           : "");
        parts_->show_rows(peak != nullptr ? peak_rows(*peak) : std::vector<Row>{},
                          session_.report() == nullptr ? session_.why_no_report()
                          : peak_.answer()             ? "The capture does not say what its peak was made of."
                                                       : peak_.why_missing());
    }

    Session& session_;
    ElidedLabel* headline_ = new ElidedLabel("Peak headline");
    ListView* parts_ =
        new ListView("Peak",
                     {{"Part", Column::Text, "Variables, roles, lines and categories each split the same bytes"},
                      {"Size", Column::Size, "Resident at the peak. ~ marks an estimate from some of the items"},
                      {"Detail"}},
                     2);
    Query<Peak> peak_;
};

}  // namespace

QWidget* make_peak_view(Session& session) {
    return new PeakView(session);
}

}  // namespace memtide::ui
