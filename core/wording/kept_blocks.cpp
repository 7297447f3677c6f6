#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/attribution/holder_choice.hpp"
#include "analysis/queries/describe.hpp"
#include "model/quantities.hpp"
#include "model/text.hpp"
#include "wording/causes.hpp"
#include "wording/remedies.hpp"
#include "wording/words.hpp"

namespace memtide::wording {
namespace {

using analysis::BlamedSite;
using analysis::Finding;
using analysis::FindingKind;
using analysis::KeptBlocks;

/// Without the tag of a Python extension.
std::string describe_native(const Frame& frame) {
    const std::string library(base_name(frame.library).substr(0, base_name(frame.library).find(".cpython-")));
    const std::string function = elide(frame.function.substr(0, frame.function.find('(', 1)), 80);
    return function.empty() ? library : fmt::format("{} in {}", function, library);
}

bool makes_arrays(const BlamedSite& site) {
    return std::ranges::any_of(std::array{"libc10", "libtorch", "_multiarray_umath", "libtensorflow", "xla_extension"},
                               [&](const char* library) { return analysis::runs_in(site.frames, library); });
}

/// Only a holder that was seen to have a grad_fn proves a graph.
std::string things_of(const Finding& finding, const BlamedSite& site) {
    if (finding.holder && (finding.holder->row.holder.traits & HasGraph) != 0) {
        return site.domain == Domain::Gpu ? "Autograd graphs on the GPU" : "Autograd graphs";
    }
    if (site.domain == Domain::Gpu) {
        return "GPU tensors";
    }
    if (site.is_pinned()) {
        return "Tensors in pinned host memory";
    }
    if (!site.heap.empty()) {
        return fmt::format("Blocks of the heap \"{}\"", elide(site.heap, 40));
    }
    switch (site.domain) {
        case Domain::Python:
            return "Python objects";
        case Domain::Mapping:
            return "Mappings";
        default:
            return makes_arrays(site) ? "Arrays or tensors" : "Blocks";
    }
}

std::string fate_of(const Finding& finding, const KeptBlocks& kept) {
    if (kept.garbage) {
        return fmt::format(
            "are {}no longer reachable, but lie in reference cycles{}, {}", kept.garbage->proven ? "" : "likely ",
            kept.garbage->type.empty() ? "" : " of " + elide(kept.garbage->type, 60) + " objects",
            kept.garbage->collector_is_off ? "and the collector is off" : "which wait for the collector");
    }
    if (finding.kind == FindingKind::Buildup) {
        return fmt::format("pile up in {}, and are freed {}", who(finding.processes),
                           kept.ends_with_processes ? "only when the process ends" : "all at once");
    }
    if (kept.final_size) {
        return fmt::format("are kept up to a bound of about {}{}, in {}", format_bytes(*kept.final_size),
                           finding.is_growth() ? ", which will not fit" : "", who(finding.processes));
    }
    return (kept.lost_samples ? "are lost, in " : "are kept, in ") + who(finding.processes);
}

/// They add up to the finding's size.
std::string describe_parts(const KeptBlocks& kept) {
    constexpr std::size_t most_named = 3;
    const Bytes first = kept.sites.front().bytes;
    if (kept.sites.size() < 2 && kept.holes == Bytes{}) {
        return "";
    }
    std::vector<std::string> parts;
    Bytes rest;
    for (const analysis::SiteShare& share : kept.sites) {
        if (parts.size() < most_named && share.bytes.count > first.count / 20) {
            parts.push_back(
                fmt::format("{} at {}", format_bytes(share.bytes), elide(analysis::short_place(share.site.place), 60)));
        } else {
            rest += share.bytes;
        }
    }
    if (rest > Bytes{}) {
        parts.push_back(format_bytes(rest) + " at other lines");
    }
    if (kept.holes > Bytes{}) {
        parts.push_back(format_bytes(kept.holes) + " in holes between the kept blocks");
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

void add_evidence(const Finding& finding, const KeptBlocks& kept, std::vector<std::string>& evidence) {
    const BlamedSite& site = finding.site ? *finding.site : kept.sites.front().site;
    const bool is_python_job = std::ranges::count(site.frames, Language::Python, &Frame::language) > 0;
    if (site.native && (is_python_job || site.native != site.place) && site.domain != Domain::Gpu) {
        // NumPy tells tracemalloc about its buffers.
        const bool is_unseen = is_python_job && !base_name(site.native->library).starts_with("_multiarray_umath");
        evidence.push_back(fmt::format("The bytes are native, from {}{}.", describe_native(*site.native),
                                       is_unseen ? ", so tracemalloc cannot see them" : ""));
    }
    if (kept.lost_samples) {
        evidence.push_back(
            fmt::format("Nothing in the process points to {} of the sampled blocks, so they can no longer be freed.",
                        format_count(*kept.lost_samples)));
    }
    if (!finding.holder && !kept.garbage && kept.holder_was_sought && !kept.is_reservation) {
        evidence.emplace_back("No growing Python container was found to hold them.");
    }
    if (kept.may_be_replacing) {
        evidence.emplace_back(
            "Memory from before the attach is still being freed or reused, so a site may only be replacing its older "
            "blocks. A later range tells them apart.");
    }
    std::vector<std::string> types;
    for (const analysis::TypeRow& row : kept.types) {
        if (!finding.holder && row.growth.count > std::max(mib, kept.types.front().growth.count / 10)) {
            types.push_back(elide(row.amount.type, 60));
        }
    }
    if (!types.empty()) {
        evidence.push_back(fmt::format("The Python types that grew most: {}.", fmt::join(types, ", ")));
    }
}

}  // namespace

CauseText text_of_kept_blocks(const Finding& finding, const KeptBlocks& kept) {
    CauseText text{.size = describe_parts(kept), .advice = advice_for(finding)};
    const std::string place = finding.site ? describe_place(finding.site->place) : "many lines";
    if (kept.is_reservation && kept.final_size) {
        const std::string filling = fmt::format("become resident as they are filled, in {}.", who(finding.processes));
        text.what =
            fmt::format("Nothing new is allocated: {} that were reserved {}", format_bytes(*kept.final_size), filling);
        text.what_and_where = fmt::format("Nothing new is allocated: the {} reserved at {} {}",
                                          format_bytes(*kept.final_size), place, filling);
        return text;
    }
    const std::string things = things_of(finding, finding.site ? *finding.site : kept.sites.front().site);
    text.what_and_where = fmt::format("{} made at {} {}.", things, place, fate_of(finding, kept));
    text.what = finding.site ? fmt::format("{} {}.", things, fate_of(finding, kept)) : text.what_and_where;
    if (kept.releases > 0) {
        text.headline = kept.garbage ? fmt::format("{}: {} waits for each full collection.", title_of(finding.kind),
                                                   format_bytes(*finding.bytes))
                                     : fmt::format("{}: {} piles up before it is freed{}.", title_of(finding.kind),
                                                   format_bytes(*finding.bytes),
                                                   kept.releases > 1 ? fmt::format(", {} times", kept.releases) : "");
    }
    add_evidence(finding, kept, text.evidence);
    return text;
}

}  // namespace memtide::wording
