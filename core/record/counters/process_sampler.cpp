#include "record/counters/process_sampler.hpp"

#include "system/kernel_text.hpp"

namespace memtide::record {
namespace {

/// Page walks get a hundredth of the time, and four times that when there is reason to hurry.
constexpr int rest_per_walk = 100;

}  // namespace

struct ProcessSampler::Totals {
    std::int64_t pss = 0;
    std::int64_t rss = 0;
    std::int64_t shared = 0;
    std::int64_t swap = 0;
    std::int64_t processes = 0;
    std::int64_t spike = 0;
    std::int64_t largest_anon = 0;
    std::optional<std::int64_t> tracked;
};

void ProcessSampler::sample() {
    if (auto sweep = sweep_.take()) {
        apply(std::move(*sweep));
    }
    const Time now = clock_.now();
    Totals totals;
    for (auto& [pid, member] : tree_.members()) {
        sample_member(member, now, totals);
    }
    if (totals.processes > 0) {
        totals.pss = std::clamp(totals.pss + left_behind_, std::min(totals.largest_anon, totals.rss), totals.rss);
        Sample tree{.family = Family::Tree, .time = now, .spike = totals.pss + totals.swap + totals.spike};
        tree.set(Metric::TreeFootprint, totals.pss + totals.swap);
        tree.set(Metric::TreePss, totals.pss);
        tree.set(Metric::TreeRss, totals.rss);
        tree.set(Metric::TreeShared, totals.shared);
        tree.set(Metric::TreeSwap, totals.swap);
        tree.set(Metric::TreeTracked, totals.tracked);
        tree.set(Metric::TreeProcesses, totals.processes);
        sink_.post(tree);
        last_tree_sample_ = tree;
    }
    // Only a sweep shows pages being copied after a fork, and a short job has few chances for one.
    const bool eager =
        tree_.generation() != swept_generation_ || (totals.processes > 1 && now < std::chrono::minutes(1));
    if (!sweep_.busy() && (sweeps_.is_due(now) || (eager && now >= earliest_sweep_))) {
        start_sweep();
    }
}

void ProcessSampler::sample_member(Member& member, Time now, Totals& totals) {
    Image& image = member.image;
    auto sample = member.stat ? proc_.counters(image.pid, *member.stat) : std::nullopt;
    if (!sample) {
        const auto exiting = states_.find(image.id);
        totals.pss += exiting != states_.end() ? exiting->second.baseline.borrowed : 0;
        return;
    }
    sample->subject.image = image.id;
    sample->time = now;
    const auto value = [&](Metric metric) { return sample->get(metric).value_or(0); };
    const std::int64_t rss = value(Metric::Rss);

    if (const auto use = probe_use_(image.id)) {
        sample->set(Metric::Tracked, use->tracked.count);
        sample->set(Metric::RssProbe, std::min(use->ring.count, value(Metric::RssShared)));
        sample->set(Metric::RssShared, system::difference(sample->get(Metric::RssShared), use->ring.count));
        totals.tracked = totals.tracked.value_or(0) + use->tracked.count;
    }

    const auto [entry, first_sight] = states_.try_emplace(image.id);
    State& state = entry->second;
    if (first_sight && member.forked) {
        // Its parent's last reading still covers the pages that they share.
        state.baseline = {.swap = 0, .rss_anon = value(Metric::RssAnon)};
    }
    // A new high-water mark shows a spike that came and went between two samples.
    if (state.peak_rss && value(Metric::PeakRss) > *state.peak_rss) {
        sample->spike = value(Metric::PeakRss);
        totals.spike = std::max(totals.spike, value(Metric::PeakRss) - rss);
    }
    state.peak_rss = std::max({state.peak_rss.value_or(0), value(Metric::PeakRss), rss});
    highest_rss_ = std::max(highest_rss_, Bytes{*state.peak_rss});
    // Often enough for a capture that is cut off; the exact figure is written when the image ends.
    const bool worth_posting = *state.peak_rss / 64 * 63 > state.posted_peak_rss;
    image.peak_rss = Bytes{*state.peak_rss};
    if (worth_posting) {
        state.posted_peak_rss = *state.peak_rss;
        sink_.post(image);
    }
    sink_.post(*sample);

    const Baseline& base = state.baseline;
    const std::int64_t shared = std::min(base.shared, value(Metric::RssShared));
    const std::int64_t carried = base.pss + value(Metric::RssAnon) - base.rss_anon + shared - base.shared;
    // Until a sweep, one process has to answer for the files and segments that they probably share.
    totals.pss += base.measured || image.parent ? std::clamp<std::int64_t>(carried, 0, rss) : rss;
    totals.shared += base.measured || image.parent ? shared : value(Metric::RssShared);
    totals.swap += base.swap.value_or(value(Metric::Swap));
    totals.rss += rss;
    totals.largest_anon = std::max(totals.largest_anon, value(Metric::RssAnon));
    ++totals.processes;
}

void ProcessSampler::forget(ImageId image) {
    if (const auto state = states_.extract(image)) {
        left_behind_ += state.mapped().baseline.borrowed;
    }
}

void ProcessSampler::start_sweep() {
    std::vector<std::pair<ImageId, Pid>> targets;
    for (const auto& [pid, member] : tree_.members()) {
        targets.emplace_back(member.image.id, pid);
    }
    sweep_.start([targets = std::move(targets), generation = tree_.generation(), clock = clock_] {
        Sweep sweep{.generation = generation};
        for (const auto& [image, pid] : targets) {
            if (auto reading = system::Proc().pss(pid)) {
                reading->sample.subject.image = image;
                reading->sample.time = clock.now();
                sweep.readings.emplace_back(image, *reading);
            }
        }
        sweep.complete = std::ranges::all_of(targets, [](const auto& target) {
            const auto stat = system::Proc().stat(target.second);
            return stat && (stat->stack_start != 0 || stat->privileged);
        });
        sweep.cost = thread_cpu_time();
        return sweep;
    });
}

void ProcessSampler::apply(Sweep sweep) {
    sweeps_.done(clock_.now(), sweep.cost * rest_per_walk);
    earliest_sweep_ = clock_.now() + std::max<Time>(sweep.cost * rest_per_walk / 4, std::chrono::milliseconds(50));
    swept_generation_ = sweep.generation;
    // In a tree that never stands still, a slightly uneven sweep is better than none.
    const bool even = (sweep.complete && sweep.generation == tree_.generation()) || ++sweeps_discarded_ > 2;
    left_behind_ = even ? 0 : left_behind_;
    sweeps_discarded_ = even ? 0 : sweeps_discarded_;
    for (auto& [image, reading] : sweep.readings) {
        const auto state = states_.find(image);
        if (state == states_.end()) {
            continue;
        }
        Sample& sample = reading.sample;
        // The recorder maps the ring too, which leaves the job half of it.
        const std::int64_t ring = probe_use_(image).value_or(ProbeUse{}).ring.count;
        sample.set(Metric::PssShared, system::difference(sample.get(Metric::PssShared), ring / 2));
        sink_.post(sample);
        if (even) {
            state->second.baseline = {
                .pss = sample.get(Metric::Pss).value_or(0),
                .borrowed = system::difference(sample.get(Metric::Pss), sample.get(Metric::Private)).value_or(0),
                .shared = sample.get(Metric::PssShared).value_or(0),
                .swap = sample.get(Metric::SwapPss),
                .rss_anon = reading.rss_anon,
                .measured = true};
        }
    }
}

void ProcessSampler::note_final_peak(Bytes peak_rss) {
    if (peak_rss <= highest_rss_) {
        return;
    }
    Sample sample = last_tree_sample_.value_or(Sample{.family = Family::Tree});
    const std::int64_t footprint = sample.get(Metric::TreeFootprint).value_or(peak_rss.count);
    sample.set(Metric::TreeFootprint, footprint);
    sample.time += Time{1};
    sample.spike = footprint + peak_rss.count - sample.get(Metric::TreeRss).value_or(peak_rss.count);
    sink_.post(sample);
}

}  // namespace memtide::record
