#include "analysis/attribution/attribution.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/attribution/other_holders.hpp"
#include "model/text.hpp"

namespace memtide::analysis {
namespace {

void add_found(std::optional<Finding> finding, Findings& findings) {
    if (finding) {
        findings.push_back(std::move(*finding));
    }
}

/// What each thread holds for as long as it lives is no leak of its own.
bool comes_with_each_thread(const Finding& other, const Finding& threads) {
    if (other.processes.empty() || !threads.is_in(other.processes.front().pid) || !threads.count) {
        return false;
    }
    if (const auto* retention = std::get_if<Retention>(&other.cause)) {
        return retention->allocator == Retention::Allocator::ThreadArenas;
    }
    if (other.kind != FindingKind::Leak) {
        return false;
    }
    if (other.holder && other.holder->proven) {
        return other.holder->row.holder.module == "threading";
    }
    if (!other.site) {
        return !other.holder;
    }
    const bool is_in_a_thread = std::ranges::any_of(other.site->frames, [](const Frame& frame) {
        return frame.language == Language::Python
                   ? base_name(frame.file) == "threading.py"
                   : base_name(frame.library).starts_with("libc.so") &&
                         is_listed(frame.function, "start_thread clone clone3 __clone __clone3 pthread_create");
    });
    return is_in_a_thread && 2 * other.count.value_or(0) >= *threads.count &&
           (other.count <= 4 * *threads.count || other.holder);
}

void attribute_threads(const DetectorContext& context, Findings& findings) {
    auto threads = find_threads(context);
    if (!threads) {
        return;
    }
    Finding& finding = threads->finding;
    Trend memory = threads->memory;
    std::erase_if(findings, [&](const Finding& other) {
        if (!comes_with_each_thread(other, finding)) {
            return false;
        }
        memory = at_rate(memory, memory.rate + other.byte_rates.per_second.value_or(0));
        finding.site = finding.site ? finding.site : other.site;
        return true;
    });
    if (findings.empty() && finding.count) {
        // Each also takes a little of the heap, too little for a finding.
        const Series all =
            context.ledger({Metric::Stacks, Metric::PythonObjects, Metric::NativeHeap, Metric::AllocatorFree});
        memory = at_rate(memory, std::max(memory.rate, floor_slope(all)));
    }
    if (memory.rate > 1) {
        const Finding growth = context.growth_of(FindingKind::Threads, {}, memory, {});
        finding.bytes = growth.bytes;
        finding.byte_rates = growth.byte_rates;
        finding.forecast = growth.forecast;
        std::get<ThreadPileUp>(finding.cause).heap = {std::llround(memory.growth - threads->memory.growth)};
    }
    findings.push_back(std::move(finding));
}

/// The part of the new descriptors that does not just come with kept segments or children.
double own_share_of(const DetectorContext& context, const DescriptorGrowth& growth, const Findings& findings) {
    constexpr double most_per_child = 6;
    double share = 1;
    for (const Finding& other : findings) {
        const double rate = other.count_rates.per_second.value_or(0);
        if (other.kind == FindingKind::Orphans && growth.trend.rate <= most_per_child * rate) {
            return 0;
        }
        if (other.kind == FindingKind::SharedMemory && other.is_in(growth.image->pid)) {
            double all = 0;
            double named = 0;
            for (const ListingEntry& entry : context.gains_of(*growth.image, ListingKind::Descriptors)) {
                all += static_cast<double>(entry.amount);
                named += entry.name.starts_with("/memfd:") || entry.name.starts_with("/dev/shm/")
                             ? static_cast<double>(entry.amount)
                             : 0;
            }
            // On another tmpfs they cannot be told by name.
            share = 1 - (named > 0 ? named / all : rate / growth.trend.rate);
        }
    }
    return share;
}

void attribute_descriptors(const DetectorContext& context, Findings& findings) {
    const Time end = context.range().to;
    std::vector<GrownImage> grown;
    std::optional<Finding> worst;
    for (const DescriptorGrowth& growth : find_descriptor_growth(context)) {
        const double share = own_share_of(context, growth, findings);
        if (share < 0.2 || share * growth.trend.growth < fewest_descriptors) {
            continue;
        }
        const Trend trend = at_rate(growth.trend, share * growth.trend.rate);
        grown.push_back({growth.image, trend.growth});
        // The limit is each process's own, so rates are not added up.
        if (!worst || trend.rate > worst->count_rates.per_second) {
            worst = context.climb_of(FindingKind::Descriptors,
                                     OpenDescriptors{context.gains_of(*growth.image, ListingKind::Descriptors)}, trend,
                                     growth.curve);
            worst->forecast = forecast(descriptor_limit(context.capture(), growth.image->id, end), end,
                                       growth.trend.slowest, growth.trend.fastest, largest_fall(growth.curve));
        }
    }
    if (worst) {
        std::ranges::stable_sort(grown, std::greater{}, &GrownImage::growth);
        worst->processes = context.shares_of(grown);
        findings.push_back(std::move(*worst));
    }
}

void add_with_holder(const DetectorContext& context, Finding finding, std::span<const StackShare> stacks,
                     Findings& findings) {
    HeldGrowth growth{.kind = finding.kind, .pids = finding.pids()};
    std::ranges::transform(stacks, std::back_inserter(growth.stacks), &StackShare::stack);
    growth.rate =
        finding.byte_rates.per_second.value_or(0) / static_cast<double>(std::max<std::size_t>(growth.pids.size(), 1));
    finding.holder = GrownContainers(context).holder_of(growth);
    findings.push_back(std::move(finding));
}

void attribute_gpus(const DetectorContext& context, Findings& findings) {
    if (std::ranges::count(findings, FindingKind::Gpu, &Finding::kind) > 0) {
        return;
    }
    // A GPU's log may go on for much longer than that of the host, on which the range was chosen.
    const TimeRange life = context.scope().lifetime();
    const Series host = context.scope().footprint(life, 100);
    const bool outlasts = !host.empty() && span_of(host) < life.length() / 2;
    for (Finding& finding : find_gpu_growth(outlasts ? DetectorContext(context.scope(), life, {}) : context)) {
        add_with_holder(context, std::move(finding), {}, findings);
    }
}

/// What is left when the causes that have been found are taken off.
void attribute_remainder(const DetectorContext& context, const JudgedSites& sites, Attribution& attribution) {
    Findings& findings = attribution.findings;
    double explained = 0;
    for (const Finding& finding : findings) {
        explained += finding.kind <= FindingKind::Buildup && !finding.on_gpu
                         ? static_cast<double>(finding.bytes.value_or(Bytes{}).count)
                         : 0;
    }
    if (context.has_ledger()) {
        std::vector<Pid> managed;
        for (const ManagedHeap& heap : judge_managed_heaps(context)) {
            managed.push_back(heap.image->pid);
        }
        add_found(find_outside_allocators(context.without(managed)), findings);
        return;
    }
    auto [trend, finding] = judge_without_ledger(context);
    const bool is_beyond_sites =
        std::get<UnexplainedGrowth>(finding.cause).where == UnexplainedGrowth::Where::BeyondTracemalloc;
    // An allocator's overhead on a leak is part of that leak. Where the sites show only loads, so does the total.
    const Points tracked = points_in(context.scope().tracked(), context.range());
    const bool sites_show_it = tracked.size() > 1 && sites.unclear.empty() &&
                               static_cast<double>(tracked.back().value - tracked.front().value) > trend.growth / 2;
    if (is_beyond_sites ? trend.growth < explained / 4 : explained > 0 || sites_show_it) {
        return;
    }
    if (trend.grows()) {
        findings.push_back(std::move(finding));
    } else if (trend.shape == Shape::Unclear) {
        attribution.doubts.push_back({.bytes = *finding.bytes, .range = trend.range});
    }
}

}  // namespace

Attribution attribute_growth(const DetectorContext& whole) {
    Attribution attribution;
    Findings& findings = attribution.findings;
    // All that a child holds goes with the child.
    add_found(find_piled_up_children(whole), findings);
    const DetectorContext context = whole.without(findings.empty() ? std::vector<Pid>{} : findings.front().pids());
    const JudgedSites sites = judge_sites(context);
    attribute_heap(context, sites, attribution);
    if (auto shared = find_shared_memory(context, sites)) {
        const auto stacks =
            sites.growing_shared.empty() ? std::vector<StackShare>{} : sites.growing_shared.front().stacks;
        add_with_holder(context, std::move(*shared), stacks, findings);
    }
    if (auto copying = find_copy_on_write(context)) {
        copying->holder = holder_of_copies(context, *copying);
        findings.push_back(std::move(*copying));
    }
    attribute_gpus(context, findings);
    attribute_threads(context, findings);
    attribute_descriptors(context, findings);
    attribute_remainder(context, sites, attribution);
    add_found(find_file_cache(context), findings);
    forecast_process_limits(context, findings);
    return attribution;
}

void attribute_events(const DetectorContext& context, bool was_judged, Findings& findings) {
    const RunInfo& run = context.scope().run();
    if (auto kill = find_oom_kill(context)) {
        for (Finding& other : findings) {
            std::get<OomKill>(kill->cause).follows_growth |=
                other.kind <= FindingKind::Filling && !other.on_gpu && other.byte_rates.per_second;
            // What has happened needs no forecast.
            other.forecast =
                other.forecast && other.forecast->limit.kind <= LimitKind::Ram ? std::nullopt : other.forecast;
        }
        findings.push_back(std::move(*kill));
    }
    if (auto survivors = run.is_imported() ? std::nullopt : find_survivors(context)) {
        const auto piled_up = std::ranges::find(findings, FindingKind::Orphans, &Finding::kind);
        if (piled_up != findings.end()) {
            std::get<ChildProcesses>(piled_up->cause).survivors = *survivors->count;
        } else {
            findings.push_back(std::move(*survivors));
        }
    }
    // A log without times does not show how brief a rise was, and a short one is all rise and fall.
    auto spike = !run.is_imported() || (run.timed && was_judged) ? find_spike(context) : std::nullopt;
    // The top of a buildup, or the copy that a growing buffer makes of itself, is no spike of its own.
    if (spike && std::ranges::none_of(findings, [&](const Finding& other) {
            return std::holds_alternative<KeptBlocks>(other.cause) && other.site && spike->site &&
                   other.site->place == spike->site->place;
        })) {
        findings.push_back(std::move(*spike));
    }
}

}  // namespace memtide::analysis
