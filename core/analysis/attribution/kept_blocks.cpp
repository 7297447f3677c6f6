#include "analysis/attribution/kept_blocks.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/attribution/other_holders.hpp"
#include "model/site.hpp"

namespace memtide::analysis {
namespace {

/// A framework's own threads have no line of the user's, and one that has is worth more. A part that is spread over
/// many lines has no site.
std::optional<BlamedSite> main_site_of(const DetectorContext& context, const LeakGroup& group) {
    const auto is_one_line = [&](const LeakPart& part) {
        double of_that_line = 0;
        for (const StackShare& share : part.stacks) {
            of_that_line +=
                context.stacks()[index_of(share.stack)].site == context.stacks()[index_of(part.blamed.stack)].site
                    ? share.bytes
                    : 0;
        }
        return is_a_place(part.blamed.place) && of_that_line > group.parts.front().bytes() / 4;
    };
    auto main = std::ranges::find_if(group.parts, [&](const LeakPart& part) {
        return part.blamed.place.origin == Origin::User && is_one_line(part);
    });
    main = main != group.parts.end() ? main : std::ranges::find_if(group.parts, is_one_line);
    return main != group.parts.end() ? std::optional(main->blamed) : std::nullopt;
}

/// A container that has gone past its capacity has none.
std::optional<std::pair<Bytes, Bytes>> final_size_and_rest(const LeakGroup& group, const Trend& trend) {
    if (const auto& reserved = group.parts.front().site->reservation) {
        return std::pair(*reserved, *reserved - Bytes{std::llround(trend.growth)});
    }
    const HolderRow* row = group.holder ? &group.holder->row : nullptr;
    if (row == nullptr || !row->holder.capacity || row->items > *row->holder.capacity || row->items_per_second <= 0) {
        return std::nullopt;
    }
    const double per_item = trend.rate / row->items_per_second;
    const auto size_of = [&](std::int64_t items) {
        return Bytes{std::llround(std::min(per_item * static_cast<double>(items), 0x1p60))};
    };
    return std::pair(size_of(*row->holder.capacity), size_of(*row->holder.capacity - row->items));
}

/// The GPU that has most of the group, and its share.
std::pair<GpuId, double> fullest_gpu_of(const DetectorContext& context, const LeakGroup& group) {
    std::map<GpuId, double> shares;
    for (const LeakPart& part : group.parts) {
        for (const StackShare& each : part.stacks) {
            shares[context.stacks()[index_of(each.stack)].gpu] += each.bytes / group.bytes();
        }
    }
    return *std::ranges::max_element(shares, {}, [](const auto& each) { return each.second; });
}

}  // namespace

void apply_bound(const std::optional<Limit>& limit, Bytes still_to_come, Finding& finding) {
    if (!limit || still_to_come.count < limit->room) {
        finding.kind = FindingKind::Filling;
        finding.forecast.reset();
    }
}

Finding finding_of(const DetectorContext& context, const LeakGroup& group, HeapShare share,
                   const GrownContainers& containers) {
    const double bytes = group.bytes() * share.factor + share.holes;
    Trend trend = at_rate(group.parts.front().site->trend, group.rate() * bytes / group.bytes());
    trend.growth = bytes;
    const bool on_gpu = group.parts.front().blamed.domain == Domain::Gpu;
    Finding finding =
        context.growth_of(on_gpu ? FindingKind::Gpu : FindingKind::Leak, {}, trend, context.scope().tracked());
    const auto [gpu, share_of_gpu] = fullest_gpu_of(context, group);
    const auto limit = on_gpu ? context.room_on(gpu) : memory_limit(context.capture(), context.range().to);
    if (on_gpu) {
        finding.forecast =
            forecast(limit, context.range().to, trend.slowest * share_of_gpu, trend.fastest * share_of_gpu,
                     largest_fall(points_in(context.scope().tracked(), context.range())) * share_of_gpu);
    }
    finding.site = main_site_of(context, group);
    finding.holder = group.holder;
    finding.processes = context.shares_of(group.images());
    if (share.may_be_replacing || !finding.site) {
        finding.confidence = std::min(finding.confidence, Confidence::Medium);
    }

    const HeldGrowth held = group.as_held();
    KeptBlocks cause{.holes = *finding.bytes,
                     .is_reservation = group.parts.front().site->reservation.has_value(),
                     .holder_was_sought = containers.were_sought_in(held.pids),
                     .grown_containers = containers.possible_holders_of(held, group.parts.front().blamed.domain),
                     .may_be_replacing = share.may_be_replacing};
    std::int64_t blocks = 0;
    for (const LeakPart& part : group.parts) {
        cause.holes -= cause.sites.emplace_back(part.blamed, Bytes{std::llround(part.bytes() * share.factor)}).bytes;
        for (const StackShare& stack : part.stacks) {
            blocks += stack.blocks;
            finding.stacks.push_back(stack);
        }
    }
    // Rounding is no hole.
    cause.sites.front().bytes += share.holes > 0 ? Bytes{} : std::exchange(cause.holes, {});
    finding.count = blocks > 0 ? std::optional(blocks) : std::nullopt;
    if (finding.site && finding.site->domain == Domain::Python && !held.pids.empty() && held.pids.front()) {
        cause.types = types_in(Scope(context.capture(), held.pids), context.range());
    }

    const auto garbage =
        containers.garbage_of(held, group.bytes(), context.range().from + context.range().length() / 3);
    if (garbage && (!group.holder || (garbage->proven && !group.holder->proven))) {
        cause.garbage = garbage;
        finding.confidence = garbage->proven ? finding.confidence : Confidence::Medium;
        finding.kind = FindingKind::UncollectedCycles;
        finding.holder.reset();
    } else if (const auto bound = final_size_and_rest(group, trend)) {
        cause.final_size = bound->first;
        finding.holder = cause.is_reservation ? std::nullopt : finding.holder;
        apply_bound(limit, {std::llround(static_cast<double>(bound->second.count) * share_of_gpu)}, finding);
    }
    if (!cause.garbage && !cause.is_reservation && !(finding.holder && finding.holder->proven)) {
        cause.lost_samples = lost_samples_of(context, held, group.bytes());
        if (cause.lost_samples) {
            finding.holder.reset();
        } else if (!finding.holder) {
            finding.holder = native_holder_of(context, held, group.bytes());
        }
    }
    finding.cause = std::move(cause);
    return finding;
}

Findings findings_of_buildups(const DetectorContext& context, std::span<const JudgedSite* const> sites,
                              const GrownContainers& containers) {
    Findings findings;
    for (const JudgedSite* site : sites) {
        const SiteShare share{context.site_of(site->stacks.front().stack), {std::llround(site->trend.growth)}};
        const auto holder = containers.holder_of_buildup(*site);
        const auto same = std::ranges::find_if(findings, [&](const Finding& other) {
            return holder && other.holder && holder->row.holder.path() == other.holder->row.holder.path();
        });
        if (same != findings.end()) {
            std::get<KeptBlocks>(same->cause).sites.push_back(share);
            *same->bytes += share.bytes;
            continue;
        }
        const TimeRange rise = site->trend.range;
        const Time top = point_at(context.scope().tracked(), rise.to).value_or(Point{}).time;
        const std::vector<GrownImage> images = GrowthByImage(context, {rise.from, top}, {&site, 1}).of(site->stacks);
        const bool ends_with_processes = !images.empty() && std::ranges::all_of(images, [&](const GrownImage& each) {
            return each.image->ended.value_or(Time::max()) <= std::min(rise.to + rise.length() / 2, context.range().to);
        });
        const auto garbage = holder ? std::nullopt
                                    : containers.garbage_of(LeakGroup{{{site, site->stacks, share.site}}}.as_held(),
                                                            site->trend.growth, {});
        const KeptBlocks cause{.sites = {share},
                               .releases = site->releases,
                               .ends_with_processes = ends_with_processes,
                               .garbage = garbage};
        Finding& finding = findings.emplace_back(context.growth_of(FindingKind::Buildup, cause, site->trend, {}));
        if (garbage) {
            finding.kind = FindingKind::UncollectedCycles;
            finding.confidence = Confidence::Medium;
            finding.byte_rates = {};
        }
        finding.range = {rise.from, top};
        finding.began.reset();
        finding.site = is_a_place(share.site.place) ? std::optional(share.site) : std::nullopt;
        finding.stacks = site->stacks;
        finding.holder = holder;
        finding.processes = context.shares_of(images);
    }
    return findings;
}

}  // namespace memtide::analysis
