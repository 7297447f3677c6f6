#include "ui/code/inspector.hpp"

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "ui/capture/views.hpp"
#include "ui/text.hpp"
#include "ui/widgets/notes.hpp"
#include "ui/widgets/parts.hpp"
#include "wording/diagnosis.hpp"
#include "wording/finding.hpp"
#include "wording/outline.hpp"
#include "wording/peak.hpp"
#include "wording/report.hpp"
#include "wording/report_parts.hpp"
#include "wording/words.hpp"

namespace memtide::ui {
namespace {

using analysis::Finding;
using enum Notes::Style;

struct PeakParts {
    std::optional<analysis::Peak> peak;
    std::vector<analysis::GroupRow> groups;
};

QString name_of_finding(const Finding& finding) {
    return plain(
        std::string(wording::title_of(finding.kind)) +
        (finding.site && !finding.is_failure() ? " at " + elide(analysis::short_name(finding.site->place), 40) : "") +
        (finding.bytes && !finding.is_failure() ? ", " + format_bytes(*finding.bytes) : ""));
}

/// Explains one subject: a finding, or the peak.
class Explainer : public QObject {
public:
    explicit Explainer(Session& session) : session_(session) {
        subject_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        QAction* select = make_action(*subject_, {"Select", {}, "Select its time, its device and its line"}, [this] {
            finding() != nullptr ? session_.selection().select_finding(*finding()) : session_.selection().select_peak();
        });
        QHBoxLayout* tools = make_row({subject_, make_button(select, Qt::ToolButtonTextOnly)});
        tools->setStretch(0, 1);
        region = make_inspector_region(tools, notes_, session.code());
        setParent(region.widget);
        connect(subject_, &QComboBox::activated, this, [this, select] {
            is_chosen_ = true;
            select->trigger();
            refresh();
        });
        connect(&session, &Session::diagnosis_changed, this, &Explainer::list_subjects);
        connect(&session, &Session::report_changed, this, &Explainer::refresh);
        list_subjects();
    }

    Region region;

private:
    const Finding* finding() const {
        const auto index = static_cast<std::size_t>(subject_->currentIndex());
        const analysis::Diagnosis* diagnosis = session_.diagnosis();
        return diagnosis != nullptr && index < diagnosis->findings.size() ? &diagnosis->findings[index] : nullptr;
    }

    void list_subjects() {
        QStringList names;
        if (session_.diagnosis() != nullptr) {
            std::ranges::transform(session_.diagnosis()->findings, std::back_inserter(names), name_of_finding);
        }
        const bool was_peak = subject_->currentIndex() == subject_->count() - 1;
        names << "What the peak is made of";
        // Renaming leaves the list open while a capture grows.
        subject_->setMaxCount(static_cast<int>(names.size()));
        for (int index = 0; index < names.size(); ++index) {
            index < subject_->count() ? subject_->setItemText(index, names[index]) : subject_->addItem(names[index]);
        }
        if (!is_chosen_ || was_peak) {
            subject_->setCurrentIndex(!is_chosen_ && session_.culprit() != nullptr ? 0 : subject_->count() - 1);
        }
        refresh();
    }

    void refresh() {
        if (finding() == nullptr && session_.diagnosis() != nullptr) {
            load_peak();
        }
        notes_->refresh();
    }

    void load_peak() {
        constexpr std::size_t most_lines = 8;
        const analysis::Report* report = session_.report();
        if (report == nullptr) {
            asked_.reset();
            return parts_.clear();
        }
        const std::tuple question(report->peak, report->run.complete, report->pids, report->after.device,
                                  report->query.filter.hidden);
        if (std::exchange(asked_, question) != question || !(parts_.answer() || parts_.is_pending())) {
            session_.ask(parts_, [diagnosis = *session_.diagnosis()](const analysis::Scope& scope,
                                                                     const analysis::SiteQuery& query) {
                PeakParts parts{analysis::explain_peak(scope, query.filter.hidden, most_lines),
                                analysis::group_rows(scope)};
                if (parts.peak) {
                    analysis::drop_savings_of_leaks(diagnosis, *parts.peak);
                }
                return parts;
            });
        }
    }

    std::function<void()> leading_to_source(const std::function<void()>& choose) {
        return [this, choose] {
            choose();
            show_source_in(*region.widget);
        };
    }

    void write() {
        const analysis::Diagnosis* diagnosis = session_.diagnosis();
        if (diagnosis == nullptr) {
            return notes_->add(Muted, session_.why_no_diagnosis());
        }
        if (diagnosis->is_undecided() && finding() == nullptr) {
            notes_->add(Text, plain(wording::explain(*diagnosis)));
        }
        if (diagnosis->odd_rank) {
            notes_->add(Text, plain(wording::describe(*diagnosis->odd_rank)));
        }
        finding() != nullptr ? write_finding(*finding()) : write_peak();
        write_notices(*diagnosis);
    }

    void write_finding(const Finding& finding) {
        const wording::FindingText text = wording::text_of(finding);
        // The banner has the first one's figure.
        if (&finding != session_.culprit()) {
            notes_->add(Title, plain(text.headline));
        }
        std::vector<std::string> evidence{text.headline + " " + text.forecast};
        for (const auto& [label, words, source] : text.rows) {
            if (label == "Via" || label == "Size") {
                evidence.push_back(std::string(label) + ": " + words);
                continue;
            }
            if (label != "Cause") {
                notes_->add(Heading, plain(label));
            }
            const auto go = label == "Kept at" ? go_to_line : label == "Made at" ? go_to_site : nullptr;
            notes_->add(Text, plain(words),
                        go != nullptr ? leading_to_source([this, go, finding] { go(session_, finding); }) : nullptr);
            notes_->add(Code, plain(source));
        }
        evidence.insert(evidence.end(), text.evidence.begin(), text.evidence.end());
        evidence.push_back("Confidence: " + std::string(name_of(finding.confidence)) + ".");
        write_fold("Evidence", evidence);
    }

    void write_peak() {
        if (!parts_.answer() || !parts_.answer()->peak || session_.report() == nullptr) {
            return notes_->add(
                Muted, parts_.answer() ? "The capture does not say what its peak was made of." : parts_.why_missing());
        }
        const analysis::Peak& peak = *parts_.answer()->peak;
        const wording::TellingParts parts = wording::telling_parts(peak, 5);
        const auto size_of = [](Bytes bytes) { return plain(format_bytes(bytes)); };
        notes_->add(Title, plain(wording::headline_of(peak)));
        notes_->add(Heading, parts.savings.empty() ? "" : "What would lower it");
        for (const analysis::Saving& saving : parts.savings) {
            notes_->add_sized(size_of(saving.bytes), plain(wording::describe(saving)));
        }
        notes_->add(Heading, peak.roles ? "Roles" : "");
        for (const Role role : all_roles) {
            if (peak.roles && (*peak.roles)[role] > Bytes{}) {
                notes_->add_sized(size_of((*peak.roles)[role]), plain(wording::describe(role)));
            }
        }
        notes_->add(Heading, parts.sites.empty() ? "" : "Lines");
        for (const analysis::Site& site : parts.sites) {
            notes_->add_sized(
                size_of(site.sizes.live), plain(analysis::short_name(site.place)), leading_to_source([this, site] {
                    session_.choose({plain(analysis::short_name(site.place)), site.stacks, site.heaviest});
                }));
        }
        if (parts.sites.empty()) {
            notes_->add(Heading, parts.categories.empty() ? "" : "Kinds");
            for (const auto& [category, bytes] : parts.categories) {
                notes_->add_sized(size_of(bytes), plain(analysis::describe(category)));
            }
        }
        write_workers();
        notes_->add(Muted, plain(wording::explain_variables(peak, session_.report()->run)));
    }

    void write_workers() {
        for (const analysis::GroupRow* row : wording::largest_groups(parts_.answer()->groups, 4)) {
            if (const std::string why = wording::explain_size(*row);
                !why.empty() || (is_worker(row->group.role) && row->each)) {
                notes_->add(Heading,
                            capitalised(plain(elide(row->group.name, 60) + ": " + wording::count_members(row->group))));
                notes_->add(Text,
                            plain(why.empty() ? "Each has " + format_bytes(row->each->own) + " of its own." : why));
            }
        }
    }

    void write_notices(const analysis::Diagnosis& diagnosis) {
        std::vector<std::string> notices;
        if (const analysis::Report* report = session_.report()) {
            notices = wording::notes_of(*report, diagnosis);
            notices.push_back(wording::explain_coarse_snapshots(*report));
        }
        notices.push_back(session_.overview() != nullptr ? session_.overview()->hidden_failure : "");
        notices.push_back(diagnosis.verdict == analysis::Verdict::Stable ? wording::explain(diagnosis) : "");
        std::erase(notices, "");
        write_fold("Notices", notices);
    }

    void write_fold(const QString& title, const std::vector<std::string>& lines) {
        if (notes_->add_fold(title, lines.size())) {
            for (const std::string& line : lines) {
                notes_->add(Text, "• " + plain(line));
            }
        }
    }

    Session& session_;
    QComboBox* subject_ = make_choice("Subject", {});
    Notes* notes_ = new Notes("Notes", [this] { write(); });
    bool is_chosen_ = false;
    /// The peak is explained anew only when this has changed.
    std::optional<std::tuple<std::optional<Bytes>, bool, std::vector<Pid>, Device, analysis::Suppressions>> asked_;
    Query<PeakParts> parts_{session_.tasks(), "Explaining the peak", [this] { notes_->refresh(); }};
};

}  // namespace

Region make_inspector(Session& session) {
    return (new Explainer(session))->region;
}

}  // namespace memtide::ui
