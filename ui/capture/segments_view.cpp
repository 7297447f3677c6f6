#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"
#include "ui/widgets/parts.hpp"

namespace memtide::ui {
namespace {

QString listed(std::span<const Pid> pids) {
    QStringList numbers;
    for (const Pid pid : pids) {
        numbers << QString::number(pid.value);
    }
    return numbers.isEmpty() ? "–" : numbers.join(", ");
}

std::vector<Row> segment_rows(const analysis::Report& report) {
    std::vector<Row> rows;
    for (std::size_t item = 0; item < report.segments.size(); ++item) {
        const auto& [segment, creator, mapped_by, held_by] = report.segments[item];
        if (!mentions_text(segment.name, report.query.filter.text)) {
            continue;
        }
        const QString name = (segment.name.empty() ? "(no name)" : plain(segment.name)) +
                             (segment.unlinked && segment.kind == SegmentKind::File ? " (unlinked)" : "");
        Cell appeared(segment.preexisting ? "earlier" : plain(format_time(segment.appeared)));
        appeared.number = segment.appeared.count();
        rows.push_back(
            {QString::number(segment.id.value),
             {name, plain(name_of(segment.kind)), Cell::size(segment.size, report.segments.front().segment.size),
              appeared, creator ? Cell::id(creator->value) : Cell("–"), listed(mapped_by), listed(held_by)},
             item,
             name + "\nMapped by " + listed(mapped_by) + "\nHeld by " + listed(held_by)});
    }
    return rows;
}

}  // namespace

QWidget* make_segments_view(Session& session) {
    auto* view =
        new ListView("Shared segments", {{"Segment", Column::Text, "Shared memory at the end of the selection"},
                                         {"Kind"},
                                         {"Size", Column::Size, "The pages that exist, not its length"},
                                         {"First seen", Column::Count, "In CSV, in microseconds"},
                                         {"Made by", Column::Count},
                                         {"Mapped by"},
                                         {"Held by", Column::Text, "By a descriptor"}});
    view->allow_sorting();
    const auto refresh = when_shown(*view, [view, &session] {
        const analysis::Report* report = session.report();
        view->show_rows(report != nullptr ? segment_rows(*report) : std::vector<Row>{},
                        report == nullptr           ? session.why_no_report()
                        : report->run.is_imported() ? "Only a recording knows of shared memory."
                        : report->segments.empty()
                            ? "These processes use no shared memory at " + plain(format_time(report->query.range.to)) +
                                  ". Click the timeline to look at another moment."
                            : "No segment's name has the filter's text.");
    });
    QObject::connect(&session, &Session::report_changed, view, refresh);
    QObject::connect(view, &ListView::chosen, view, [&session](const Row& row) {
        session.point_at(session.report()->segments.at(row.item).segment.appeared);
    });
    return view;
}

}  // namespace memtide::ui
