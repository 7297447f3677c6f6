#include "ui/compare/change_notes.hpp"

#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/capture/summary.hpp"
#include "ui/text.hpp"
#include "ui/widgets/banner.hpp"
#include "ui/widgets/notes.hpp"
#include "wording/comparison.hpp"
#include "wording/finding.hpp"

namespace memtide::ui {
namespace {

using analysis::Comparison;
using enum Notes::Style;

void write_edits(const Comparison& comparison, Notes& notes) {
    using Kind = analysis::SourceChange::Line::Kind;
    for (const analysis::SourceChange& change : comparison.source_changes) {
        notes.add(Heading, "Edited in " + plain(std::filesystem::path(change.file).filename().string()));
        // The inspector is narrow, so the indentation that all lines share is left out.
        std::size_t indent = std::string::npos;
        for (const auto& line : change.lines) {
            indent = std::min(indent, line.source.text.find_first_not_of(" \t"));
        }
        for (const auto& [kind, source] : change.lines) {
            notes.add(kind == Kind::Same    ? Code
                      : kind == Kind::Added ? Added
                                            : Removed,
                      QString("%1 %2 %3")
                          .arg(QString::number(source.number),
                               kind == Kind::Same    ? " "
                               : kind == Kind::Added ? "+"
                                                     : "−",
                               plain(elide(source.text.substr(std::min(indent, source.text.size())), 160))));
        }
    }
}

void write_changes(const RunPair& pair, Notes& notes) {
    if (!pair.comparison()) {
        return notes.add(Muted, pair.why_missing());
    }
    const Comparison& comparison = *pair.comparison();
    notes.add(Text, plain(wording::summarise(comparison)));
    write_edits(comparison, notes);
    for (std::size_t side = 0; side < 2 && !comparison.is_one_run; ++side) {
        const analysis::Diagnosis& diagnosis = (side == 0 ? comparison.before : comparison.after).diagnosis;
        notes.add(Heading, pair.name_of(side) + ": " + plain(pair.paths()[side].filename().string()));
        notes.add(Text, verdict_of(diagnosis) + ".");
        for (const analysis::Finding& finding : diagnosis.findings) {
            notes.add(Text, plain(wording::text_of(finding).headline));
        }
    }
    if (notes.add_fold("What else differed", comparison.differences.size())) {
        for (const analysis::Difference& each : comparison.differences) {
            notes.add(Text, plain(each.what));
            notes.add(Removed, plain(elide(each.before, 400)));
            notes.add(Added, plain(elide(each.after, 400)));
        }
    }
    if (notes.add_fold("Notices", comparison.notices.size())) {
        for (const std::string& notice : comparison.notices) {
            notes.add(Text, "• " + plain(notice));
        }
    }
}

class ChangeNotes : public Notes {
public:
    explicit ChangeNotes(RunPair& pair) : Notes("Notes", [this, &pair] { write_changes(pair, *this); }) {
        connect(&pair, &RunPair::comparison_changed, this, &Notes::refresh);
    }
};

}  // namespace

QWidget* make_change_banner(RunPair& pair) {
    auto* banner = new Banner;
    const auto refresh = [banner, &pair] {
        const auto& both = pair.comparison();
        banner->show_headline(both ? wording::headline_of(*both)
                                   : wording::Headline{.figure = pair.why_missing().toStdString()});
        std::vector<Banner::Figure> figures;
        for (std::size_t side = 0; both && side < 2; ++side) {
            const analysis::ComparedRun& run = side == 0 ? both->before : both->after;
            if (const auto size = both->is_one_run ? run.balance.footprint : run.peak) {
                figures.push_back({both->is_one_run ? pair.name_of(side) : "Peak " + pair.name_of(side).toLower(),
                                   plain(format_bytes(*size))});
            }
        }
        banner->show_figures(figures);
    };
    QObject::connect(&pair, &RunPair::comparison_changed, banner, refresh);
    refresh();
    return banner;
}

QWidget* make_change_notes(RunPair& pair) {
    return new ChangeNotes(pair);
}

}  // namespace memtide::ui
