#include "analysis/queries/describe.hpp"
#include "analysis/queries/neighbours.hpp"
#include "ui/calls/call_text.hpp"
#include "ui/calls/flame_panel.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

using analysis::Neighbour;
using analysis::Neighbours;
using analysis::SortBy;

class NeighboursView : public QWidget {
public:
    explicit NeighboursView(Session& session)
        : session_(session), found_(session.tasks(), "Reading callers and callees", [this] { refresh(); }) {
        ListView* callers = add_list("Callers", &Neighbours::callers);
        ListView* callees = add_list("Callees", &Neighbours::callees);
        lay_out(*this, make_row({caption_, fold_}),
                make_splitter("Callers and callees", Qt::Horizontal, {{callers, 1}, {callees, 1}}));
        setFocusProxy(callers);
        const auto load = when_shown(*this, [this] {
            if (!session_.code().frame()) {
                return found_.clear();
            }
            session_.ask(found_, [frame = session_.code().frame(), fold = fold_->isChecked()](
                                     const analysis::Scope& scope, const analysis::SiteQuery& query) {
                return std::pair(analysis::neighbours_of(scope, query, frame, fold), query.sort_by);
            });
        });
        connect(&session.code(), &ChosenCode::frame_changed, this, load);
        connect(fold_, &QCheckBox::toggled, this, load);
    }

private:
    using Side = std::vector<Neighbour> Neighbours::*;

    ListView* add_list(const QString& name, Side side) {
        auto* list = new ListView(name, {{name, Column::Text, "Double-click one, or press Enter, to go to it"},
                                         {"Place"},
                                         {"Size", Column::Size, "In the chosen measure"}});
        connect(list, &ListView::activated, this, [this, list, side](const QModelIndex& index) {
            const Neighbour next = (found_.answer()->first.*side).at(list->rows().row_at(index).item);
            session_.choose({function_of(next.frame), next.stacks, next.stack, next.id});
        });
        lists_.emplace_back(list, side);
        return list;
    }

    std::vector<Row> rows_of(Side side) const {
        const auto& [found, measure] = *found_.answer();
        const Bytes whole{std::abs(found.total.by(measure).count)};
        std::vector<Row> rows;
        for (const Neighbour& each : found.*side) {
            const QString place = plain(analysis::describe(each.frame));
            const Bytes size = each.tally.by(measure);
            rows.push_back({place,
                            {function_of(each.frame), plain(analysis::short_place(each.frame)),
                             measure == SortBy::Growth ? Cell::growth(size, whole) : Cell::size(size, whole)},
                            rows.size(),
                            place,
                            !is_own_code(each.frame)});
        }
        return rows;
    }

    void refresh() {
        const auto& answer = found_.answer();
        caption_->setText(!answer ? ""
                                  : QString("%1 in %2: %3 with its callees, %4 by itself")
                                        .arg(function_of(answer->first.function),
                                             plain(analysis::short_place(answer->first.function)),
                                             format_measure(answer->first.total.by(answer->second), answer->second),
                                             format_measure(answer->first.own.by(answer->second), answer->second)));
        for (const auto& [list, side] : lists_) {
            const QString none =
                side == &Neighbours::callers ? "It is the outermost frame." : "It asks for all of this memory itself.";
            list->show_rows(answer ? rows_of(side) : std::vector<Row>{}, answer ? none
                                                                         : session_.code().frame()
                                                                             ? found_.why_missing()
                                                                             : why_no_calls(session_));
        }
    }

    Session& session_;
    ElidedLabel* caption_ = new ElidedLabel("Function");
    QCheckBox* fold_ = make_fold_box();
    std::vector<std::pair<ListView*, Side>> lists_;
    Query<std::pair<Neighbours, SortBy>> found_;
};

}  // namespace

QWidget* make_neighbours_view(Session& session) {
    return new NeighboursView(session);
}

}  // namespace memtide::ui
