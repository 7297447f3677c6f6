#include "ui/calls/call_text.hpp"

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "ui/text.hpp"

namespace memtide::ui {

QString function_of(const Frame& frame) {
    return plain(!frame.function.empty()              ? frame.function
                 : frame.language == Language::Python ? "(Python)"
                                                      : "(no symbol)");
}

QString title_of(const analysis::CallLabel& label) {
    return function_of(label.frame) + (label.folded ? " …" : "  " + plain(analysis::short_place(label.frame)));
}

QString details_of(const analysis::CallLabel& label) {
    return label.folded ? "Folded frames of " + function_of(label.frame) : plain(analysis::describe(label.frame));
}

QString title_of(analysis::SortBy measure) {
    return std::array{"Growth", "Live", "At peak", "Allocated"}.at(static_cast<std::size_t>(measure));
}

QString format_measure(Bytes bytes, analysis::SortBy measure) {
    return plain(measure == analysis::SortBy::Growth ? format_growth(bytes) : format_bytes(bytes));
}

}  // namespace memtide::ui
