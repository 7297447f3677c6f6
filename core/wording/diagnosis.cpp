#include "wording/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "wording/finding.hpp"
#include "wording/limits.hpp"
#include "wording/remedies.hpp"
#include "wording/words.hpp"

namespace memtide::wording {
namespace {

using analysis::Diagnosis;
using analysis::Shape;
using analysis::shortest_judged_range;

std::string explain_growing(const Diagnosis& diagnosis) {
    const auto causes = std::ranges::count_if(diagnosis.findings, &analysis::Finding::is_growth);
    return causes == 1 ? "One cause was found."
                       : fmt::format("{} causes were found.{}", causes,
                                     diagnosis.forecast ? " " + describe(*diagnosis.forecast) : "");
}

std::string describe_course(const Diagnosis& diagnosis) {
    const analysis::Trend& trend = diagnosis.footprint;
    // A finding such as a buildup already says what the footprint did.
    if (std::ranges::any_of(diagnosis.findings,
                            [](const auto& each) { return each.kind <= analysis::FindingKind::Buildup; })) {
        return "";
    }
    switch (trend.shape) {
        case Shape::Flat:
            return "";
        case Shape::Load:
            return fmt::format(" Memory stepped up by {}, and stayed there.", size_of(trend.growth));
        case Shape::LevelledOff:
            return fmt::format(" Memory rose by {} and levelled off at {}.", size_of(trend.growth),
                               format_time(trend.range.to));
        default:
            return fmt::format(" The footprint crept up by {}, but no line or kind of memory grew enough to count.",
                               size_of(trend.growth));
    }
}

std::string explain_stable(const Diagnosis& diagnosis) {
    if (diagnosis.hides_growth) {
        return "Nothing keeps growing, other than at hidden sites.";
    }
    const bool fills =
        std::ranges::count(diagnosis.findings, analysis::FindingKind::Filling, &analysis::Finding::kind) > 0;
    std::string text =
        fmt::format("{}Nothing {}{}{} from {} to {}.{}", diagnosis.is_live ? "Still watching. " : "",
                    diagnosis.is_live ? "has kept growing" : "keeps growing", fills ? " without a bound" : "",
                    diagnosis.run.is_imported() ? " by " + size_of(diagnosis.detectable_growth) + " or more" : "",
                    format_time(diagnosis.range.from), format_time(diagnosis.range.to), describe_course(diagnosis));
    if (const auto rate = diagnosis.detectable_rate()) {
        text += fmt::format(" {} of {} per second would have been detected. Record for longer to detect a slower one.",
                            diagnosis.has_stacks ? "A leak" : "A rise in the footprint", size_of(*rate));
    }
    return text;
}

std::string explain_too_short(const Diagnosis& diagnosis) {
    const RunInfo& run = diagnosis.run;
    const Time length = diagnosis.range.length();
    if (run.is_imported()) {
        return fmt::format("It takes {} readings{} to tell growth from noise, and this range has {}{}.{}",
                           analysis::fewest_judged_readings,
                           run.timed ? " over " + format_time(shortest_judged_range) : "", diagnosis.readings,
                           run.timed ? " over " + format_time(length) : "",
                           diagnosis.has_stacks ? " The sites show what changed." : "");
    }
    if (length >= shortest_judged_range) {
        return "This range holds too few readings to tell growth from noise. Choose a longer one.";
    }
    if (run.exit.code > 0 && run.duration < 3 * shortest_judged_range) {
        return fmt::format("The job {} after {}. Its output may say why.", analysis::describe_ending(run),
                           format_time(run.duration));
    }
    return fmt::format("{}memtide needs {} after warm-up to tell growth from noise, and this run has only {}{}",
                       diagnosis.is_live ? "Still watching. " : "", format_time(shortest_judged_range),
                       format_time(length), run.complete ? ". Record for longer." : " so far.");
}

std::string explain_unclear(const Diagnosis& diagnosis) {
    const analysis::Doubt& doubt = *diagnosis.doubt;
    const std::string subject = !doubt.runtime.empty() ? fmt::format("The managed heap ({})", doubt.runtime)
                                : doubt.site           ? "Memory from " + describe_place(doubt.site->place)
                                                       : "Memory";
    const std::string rise =
        fmt::format("{}{} rose by {} from {} to {}", diagnosis.is_live ? "Still watching. " : "", subject,
                    format_bytes(doubt.bytes), format_time(doubt.range.from), format_time(doubt.range.to));
    switch (doubt.why) {
        case analysis::Doubt::Why::Pace:
            return rise + ", and may or may not be levelling off. A recording three times as long would settle it.";
        case analysis::Doubt::Why::Idle:
            return rise +
                   ", and stopped only when the job went idle. More work would show whether it goes on; --to judges "
                   "the busy part alone.";
        case analysis::Doubt::Why::Peaks:
            return rise +
                   " at its peaks, although it is freed in between. That is no leak, but the job will not fit if it "
                   "goes on. Look for an input that gets longer, such as a sequence or a batch.";
        case analysis::Doubt::Why::ManagedHeap:
            break;
    }
    return rise + ". This may be no leak, since a garbage collector lets its heap grow up to its limit. " +
           advice_for_runtime(doubt.runtime);
}

std::string remark_on(const analysis::Swapping& swap) {
    return fmt::format(
        "The job began to swap at {}, and had up to {} there. From then on RSS understates it; the footprint includes "
        "swap.",
        format_time(swap.began), format_bytes(swap.most));
}

std::string remark_on(const analysis::RefusedRequest& refused) {
    return describe(refused.last) + (refused.limit ? " It met " + describe(*refused.limit) + "." : "");
}

std::string remark_on(const analysis::SegmentsLeftBehind& left) {
    return fmt::format("The job left {} of shared memory behind, which stays in RAM until it is deleted: {}{}.",
                       format_bytes(left.size), elide(left.largest, 80),
                       left.count > 1 ? fmt::format(" and {} more", left.count - 1) : "");
}

std::string remark_on(const analysis::UnseenByTracemalloc& part) {
    return fmt::format(
        "tracemalloc could not see {} of the process's {} ({:.0f}%) at {}{}.", format_bytes(part.unseen),
        format_bytes(part.whole),
        100.0 * static_cast<double>(part.unseen.count) / static_cast<double>(part.whole.count),
        format_time(part.range.to),
        part.whole_growth.count >= mib
            ? fmt::format(", nor {} of the {} that it had gained since {}", format_bytes(part.unseen_growth),
                          format_bytes(part.whole_growth), format_time(part.range.from))
            : "");
}

std::string remark_on(const analysis::LoggedEvents& events) {
    const MarkKind kind = events.last.kind;
    return fmt::format("{}: {}. The last was at {}: {}.{}",
                       kind == MarkKind::OutOfMemory ? "Out-of-memory errors"
                       : kind == MarkKind::Restart   ? "Restarts"
                                                     : "Large allocations",
                       format_count(events.count), format_time(events.last.time), elide(events.last.label, 200),
                       kind == MarkKind::Restart ? " Growth is judged in the longest stretch between them."
                       : events.were_caught      ? " The job caught them and went on."
                                                 : "");
}

std::string remark_on(const analysis::UnjudgedCapture& capture) {
    return describe(capture);
}

std::string remark_on(const analysis::Finding& hidden) {
    return fmt::format("Hidden, at {}: {}", describe_place(hidden.site->place), text_of(hidden).headline);
}

}  // namespace

std::string explain(const Diagnosis& diagnosis) {
    switch (diagnosis.verdict) {
        case analysis::Verdict::Growing:
            return explain_growing(diagnosis);
        case analysis::Verdict::Stable:
            return explain_stable(diagnosis);
        case analysis::Verdict::TooShort:
            return explain_too_short(diagnosis);
        case analysis::Verdict::Unclear:
            break;
    }
    return explain_unclear(diagnosis);
}

Headline headline_of(const Diagnosis& diagnosis) {
    using enum Headline::Tone;
    const analysis::Finding* first = diagnosis.findings.empty() ? nullptr : &diagnosis.findings.front();
    if (first != nullptr && (first->is_failure() || first->is_growth())) {
        return {std::string(title_of(first->kind)), figure_of(*first), first->is_failure() ? Failure : Warning};
    }
    const Exit& exit = diagnosis.run.exit;
    if (exit.signal || exit.code.value_or(0) != 0) {
        const bool was_ended = exit.signal == SIGINT || exit.signal == SIGTERM || exit.signal == SIGKILL;
        if (!was_ended || diagnosis.verdict == analysis::Verdict::TooShort) {
            return {was_ended ? "Ended" : "Crashed",
                    "The job " + std::string(exit.signal ? "was " : "") + analysis::describe_ending(diagnosis.run),
                    was_ended ? Neutral : Failure};
        }
    }
    switch (diagnosis.verdict) {
        case analysis::Verdict::TooShort:
            return {diagnosis.is_live ? "Watching" : "Short run", "Too short to tell whether it grows"};
        case analysis::Verdict::Unclear:
            return {"Unclear", format_growth(diagnosis.doubt->bytes) +
                                   (diagnosis.doubt->why == analysis::Doubt::Why::Peaks ? " at the peaks"
                                                                                        : ", which may level off")};
        default:
            return {"Stable",
                    first != nullptr    ? fmt::format("{} of {}", title_of(first->kind), figure_of(*first))
                    : diagnosis.is_live ? "Nothing has kept growing so far"
                                        : "Nothing keeps growing",
                    Good};
    }
}

std::vector<std::string> remarks_of(const Diagnosis& diagnosis) {
    std::vector<std::string> sentences;
    for (const analysis::Remark& remark : diagnosis.remarks) {
        sentences.push_back(std::visit([](const auto& fact) { return remark_on(fact); }, remark));
    }
    return sentences;
}

std::string describe(const analysis::OddRank& odd) {
    const std::string others = odd.other_rank ? fmt::format("rank {}", *odd.other_rank) : "the others";
    const std::string own = format_bytes(odd.own) + (odd.on_gpu ? " on the GPU" : "");
    const std::string usual = (odd.other_rank ? "" : "about ") + format_bytes(odd.usual);
    return fmt::format(
        "Rank {}{} differs: {}.{}", odd.rank, odd.host.empty() ? "" : " on " + odd.host,
        odd.is_growth ? fmt::format("it grew by {}, where {} grew by {}", own, others, usual)
                      : fmt::format("it holds {}, against {} for {}", own, usual, others),
        odd.site ? " The largest difference is at " + elide(analysis::short_place(*odd.site), 80) + "." : "");
}

std::string describe(const analysis::UnjudgedCapture& capture) {
    return fmt::format("{} ran too briefly to tell whether it grows, from {} to {}.",
                       capture.rank ? fmt::format("Rank {}", *capture.rank) : "One of the captures",
                       format_time(capture.life.from), format_time(capture.life.to));
}

}  // namespace memtide::wording
