#include "wording/finding.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "wording/causes.hpp"
#include "wording/holders.hpp"
#include "wording/limits.hpp"
#include "wording/outline.hpp"
#include "wording/words.hpp"

namespace memtide::wording {
namespace {

using analysis::Finding;
using analysis::FindingKind;

std::string count_of(double count) {
    return count < 100 ? fmt::format("{:.{}g}", count, count < 10 ? 2 : 3) : format_count(std::llround(count));
}

std::string describe_rates(const analysis::Rates& rates, const Finding& finding, std::string (*amount)(double)) {
    const std::string_view step = finding.loop ? analysis::name_of_step(*finding.loop) : "step";
    const auto per_mark = rates.per_step && step == finding.mark_name ? std::nullopt : rates.per_mark;
    std::vector<std::string> parts;
    for (const auto& [rate, unit] :
         std::initializer_list<std::pair<std::optional<double>, std::string_view>>{{rates.per_step, step},
                                                                                   {per_mark, finding.mark_name},
                                                                                   {rates.per_second, "second"},
                                                                                   {rates.per_reading, "reading"}}) {
        if (rate) {
            parts.push_back(fmt::format("{} per {}", amount(*rate), unit));
        }
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::string headline_of(const Finding& finding) {
    const bool is_count = finding.count_rates.per_second &&
                          (finding.kind == FindingKind::Threads || finding.kind == FindingKind::Descriptors);
    return fmt::format("{}: {}{}.", title_of(finding.kind),
                       is_count ? "up by " + describe_rates(finding.count_rates, finding, count_of)
                                : describe_rates(finding.byte_rates, finding, size_of),
                       finding.phase ? ", during " + elide(finding.phase->label, 60) : "");
}

std::string describe_size(const Finding& finding, const std::string& parts) {
    if (!finding.bytes || finding.range.length() == Time{} || finding.kind == FindingKind::Spike) {
        return "";
    }
    return fmt::format("{} from {} to {}{}", format_bytes(*finding.bytes),
                       format_time(finding.began.value_or(finding.range.from)), format_time(finding.range.to),
                       parts.empty() ? "" : ": " + parts);
}

std::string describe_call_path(const analysis::BlamedSite& site) {
    std::vector<std::string> names;
    for (const Frame& frame : site.call_path) {
        const std::string_view function = frame.function;
        if (!function.empty() && function != "<module>") {
            names.push_back(elide(function.substr(0, function.find('(', 1)), 50));
        }
    }
    const bool adds_to_the_site =
        std::ranges::any_of(site.call_path, [&](const Frame& frame) { return frame != site.place; });
    return adds_to_the_site ? fmt::format("{}", fmt::join(names, " > ")) : "";
}

void add_timing(const Finding& finding, std::vector<std::string>& evidence) {
    if (finding.timing) {
        constexpr std::array<std::string_view, 3> sentences{
            "It grows during each {0}, and not between them. Look at code that runs in every step.",
            "It grows between one {0} and the next. Look at code that runs once per {0}.",
            "It grows both during each {0} and between them."};
        evidence.push_back(
            fmt::format(fmt::runtime(sentences.at(static_cast<std::size_t>(*finding.timing))), finding.mark_name));
    }
    if (const auto& loop = finding.loop) {
        evidence.push_back(describe(*loop));
    }
    if (const auto& phase = finding.phase; phase && phase->growth > 0) {
        evidence.push_back(fmt::format("{:.0f}% of it comes in the phase \"{}\", which takes {:.0f}% of the time.",
                                       100 * phase->growth, phase->label, 100 * phase->time));
    }
}

}  // namespace

std::string figure_of(const Finding& finding) {
    const bool is_count = finding.kind == FindingKind::Threads || finding.kind == FindingKind::Descriptors;
    const analysis::Rates& all = is_count ? finding.count_rates : finding.byte_rates;
    // What happens in one phase is understood best by the epoch.
    const bool by_epoch = all.per_mark && (!all.per_step || (finding.loop && finding.phase));
    const analysis::Rates best = by_epoch       ? analysis::Rates{.per_mark = all.per_mark}
                                 : all.per_step ? analysis::Rates{.per_step = all.per_step}
                                                : all;
    const std::string rate = describe_rates(best, finding, is_count ? count_of : size_of);
    const std::string figure = finding.is_growth() && !rate.empty()     ? "+" + rate
                               : finding.bytes && !finding.is_failure() ? format_bytes(*finding.bytes)
                                                                        : "";
    if (figure.empty()) {
        const std::string headline = text_of(finding).headline;
        return std::string(trim(headline.substr(headline.find(": ") < 30 ? headline.find(": ") + 1 : 0)));
    }
    return figure + (finding.phase ? ", during " + elide(finding.phase->label, 40) : "");
}

FindingText text_of(const Finding& finding) {
    CauseText own = text_of_cause(finding);
    FindingText text{.headline = own.headline.empty() ? headline_of(finding) : own.headline,
                     .forecast = finding.forecast ? describe(*finding.forecast) : "",
                     .cause = own.what_and_where.empty() ? own.what : own.what_and_where,
                     .evidence = std::move(own.evidence),
                     .advice = own.advice};
    const auto add_row = [&](std::string_view label, std::string words) {
        if (!words.empty()) {
            text.rows.push_back({label, std::move(words)});
        }
    };
    add_row("Cause", own.what);
    if (const auto& holder = finding.holder) {
        const bool is_copied = finding.kind == FindingKind::CopyOnWrite;
        text.cause +=
            is_copied ? fmt::format(" They are those of {}.", describe(*holder))
                      : fmt::format(" {}{} kept by {}.",
                                    std::holds_alternative<analysis::GpuGrowth>(finding.cause) ? "It is" : "They are",
                                    holder->proven ? "" : " likely", describe(*holder));
        add_row(is_copied ? "Copied" : "Held by", (holder->proven ? "" : "likely ") + describe(*holder));
        if (const auto& kept = holder->row.kept_at) {
            const bool is_the_site = finding.site && finding.site->place == kept->place;
            text.cause += is_the_site ? ""
                                      : fmt::format(" It is {}added to at {}.", kept->observed ? "" : "likely ",
                                                    describe_place(kept->place));
            text.rows.push_back({"Kept at", (kept->observed ? "" : "likely ") + describe_place(kept->place),
                                 is_the_site ? "" : elide(trim(kept->source.value_or("")), 120)});
        }
        if (!holder->proven) {
            text.evidence.emplace_back(
                "This variable grows along with the leak and holds the right kind of object, but no sampled block was "
                "traced to it.");
        }
    }
    if (const auto& site = finding.site) {
        text.rows.push_back({"Made at", describe_place(site->place), elide(trim(site->source.value_or("")), 120)});
        add_row("Via", describe_call_path(*site));
    }
    add_row("Size", describe_size(finding, own.size));
    add_row("Fix", own.advice);
    add_timing(finding, text.evidence);
    if (finding.processes.size() > 1) {
        text.evidence.push_back("By process: " + list_shares(finding.processes) + ".");
    }
    return text;
}

}  // namespace memtide::wording
