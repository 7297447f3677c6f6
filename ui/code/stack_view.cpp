#include "analysis/queries/describe.hpp"
#include "ui/calls/call_text.hpp"
#include "ui/code/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/list_view.hpp"

namespace memtide::ui {
namespace {

using analysis::StackFrame;

/// A row's item is its frame's id.
Row row_of(const StackFrame& entry, std::size_t depth) {
    const Frame& frame = entry.frame;
    const bool has_both = !frame.file.empty() && !frame.library.empty();
    return {.key = QString("%1 %2").arg(depth).arg(entry.id.value),
            .cells = {function_of(frame), plain(analysis::short_place(frame))},
            .item = index_of(entry.id),
            .tip = plain(analysis::describe(frame)) + (has_both ? "\n" + plain(frame.library) : "") +
                   (frame.language == Language::Python ? "\nPython" : "\nNative code"),
            .muted = !is_own_code(frame) && !entry.is_site,
            .bold = entry.is_site};
}

Row folded(std::span<const StackFrame> frames, std::size_t depth) {
    std::vector<Row> inside;
    QStringList libraries;
    // From the outside in, as the calls go.
    for (const StackFrame& entry : frames) {
        inside.push_back(row_of(entry, depth + inside.size()));
        libraries.prepend(plain(analysis::fold_name(entry.frame)));
    }
    libraries.removeDuplicates();
    const bool imports = std::ranges::any_of(frames, is_import_machinery, &StackFrame::frame);
    return {.key = "folded " + inside.front().key,
            .cells = {imports ? "import" : libraries.join(", "), QString("%1 frames").arg(frames.size())},
            .item = inside.front().item,
            .tip = libraries.join(", "),
            .muted = true,
            .children = [inside] { return inside; }};
}

std::vector<Row> rows_of(std::span<const StackFrame> frames) {
    const auto stands_out = [](const StackFrame& entry) { return entry.is_site || is_own_code(entry.frame); };
    std::vector<Row> rows;
    for (std::size_t depth = 0; depth < frames.size();) {
        const auto rest = frames.subspan(depth);
        const auto count = static_cast<std::size_t>(std::ranges::find_if(rest, stands_out) - rest.begin());
        rows.push_back(count > 1 ? folded(rest.first(count), depth) : row_of(rest.front(), depth));
        depth += std::max<std::size_t>(count, 1);
    }
    return rows;
}

QModelIndex find_frame(const RowModel& rows, FrameId frame, const QModelIndex& parent) {
    for (int row = 0; row < rows.rowCount(parent); ++row) {
        const QModelIndex index = rows.index(row, 0, parent);
        const QModelIndex found = rows.hasChildren(index)                      ? find_frame(rows, frame, index)
                                  : rows.row_at(index).item == index_of(frame) ? index
                                                                               : QModelIndex();
        if (found.isValid()) {
            return found;
        }
    }
    return {};
}

}  // namespace

QWidget* make_stack_view(ChosenCode& code) {
    auto* view = new ListView(
        "Stack",
        {{"Heaviest stack", Column::Text, "Python and native frames together, the innermost first"}, {"Place"}});
    view->setRootIsDecorated(true);
    const auto refresh = [view, &code] {
        view->show_rows(rows_of(code.stack()), "The stack of the chosen site appears here.");
        view->point_to(find_frame(view->rows(), code.frame(), {}));
    };
    refresh();
    QObject::connect(&code, &ChosenCode::stack_changed, view, refresh);
    QObject::connect(view, &ListView::chosen, view,
                     [&code](const Row& row) { code.choose_frame({static_cast<std::int32_t>(row.item)}); });
    return view;
}

}  // namespace memtide::ui
