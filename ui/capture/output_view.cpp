#include <QScrollBar>

#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

struct Output {
    /// A row's item is its time, in microseconds.
    std::vector<Row> rows;
    bool was_kept = false;
    /// Only if the user has chosen it.
    std::optional<TimeRange> range;
};

Time time_of(const Row& row) {
    return Time{static_cast<std::int64_t>(row.item)};
}

Output read_output(const store::CaptureReader& capture, const std::string& filter, std::optional<TimeRange> range) {
    Output output{.range = range};
    std::optional<std::int64_t> previous;
    for (const PrintedLine& line : capture.output()) {
        output.was_kept = true;
        const auto item = static_cast<std::size_t>(std::max<std::int64_t>(line.time.count(), 0));
        if (const auto before = std::exchange(previous, line.number); before && line.number > *before + 1) {
            output.rows.push_back(
                {.key = QString("after %1").arg(*before),
                 .cells = {{}, plain("… " + format_count(line.number - *before - 1) + " lines were not kept")},
                 .item = item,
                 .muted = true});
        }
        if (mentions_text(line.text, filter)) {
            const bool outside =
                range && (line.time > range->to || (range->length() > Time{} && line.time < range->from));
            const QString text = plain(line.text);
            output.rows.push_back({QString::number(line.number),
                                   {plain(format_time(line.time)), text},
                                   item,
                                   text.size() > 80 ? text : QString(),
                                   outside});
        }
    }
    return output;
}

class OutputView : public ListView {
public:
    explicit OutputView(Session& session)
        : ListView("Output", {{"Time", Column::Count, "Click a line to see its moment on the timeline"}, {"Line"}}, 1),
          session_(session),
          output_(session.tasks(), "Reading the output", [this] { refresh(); }) {
        use_fixed_font(*this);
        connect(this, &ListView::chosen, this, [this](const Row& row) { session_.point_at(time_of(row)); });
        connect(&session, &Session::report_changed, this, when_shown(*this, [this] { load(); }));
        QAction* select = make_action(*this, {"Select these lines' &time"}, [this] { select_time(); });
        connect(this, &ListView::activated, select, &QAction::trigger);
    }

private:
    void load() {
        const bool chosen = session_.selection().request().from || session_.selection().request().at_peak;
        session_.ask(output_, [chosen](const analysis::Scope& scope, const analysis::SiteQuery& query) {
            return read_output(scope.capture(), query.filter.text, chosen ? std::optional(query.range) : std::nullopt);
        });
    }

    void select_time() {
        std::vector<Time> times;
        for (const QModelIndex& index : selectionModel()->selectedRows()) {
            times.push_back(std::min(time_of(rows().row_at(index)), session_.report()->run.duration));
        }
        if (!times.empty()) {
            session_.selection().select_range(TimeRange{std::ranges::min(times), std::ranges::max(times)});
        }
    }

    void refresh() {
        const auto& output = output_.answer();
        if (!output) {
            return show_rows({}, output_.why_missing());
        }
        const bool at_end = verticalScrollBar()->value() == verticalScrollBar()->maximum();
        show_rows(output->rows, output->was_kept
                                    ? "No line has the filter's text."
                                    : "The job has printed nothing, or its output was not kept.\nIt is kept for a job "
                                      "that is launched from this window, or with memtide run --keep-output.");
        if (std::exchange(scrolled_to_, output->range) != output->range && output->range && !output->rows.empty()) {
            const auto first = std::ranges::lower_bound(output->rows, output->range->from, {}, time_of);
            scrollTo(rows().index(std::min(static_cast<int>(first - output->rows.begin()), rows().rowCount() - 1), 0),
                     output->range->length() > Time{} ? PositionAtTop : PositionAtCenter);
        } else if (at_end && !output->range) {
            scrollToBottom();
        }
    }

    Session& session_;
    std::optional<TimeRange> scrolled_to_;
    Query<Output> output_;
};

}  // namespace

QWidget* make_output_view(Session& session) {
    return new OutputView(session);
}

}  // namespace memtide::ui
