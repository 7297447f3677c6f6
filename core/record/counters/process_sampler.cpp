#include "record/counters/process_sampler.hpp"

#include "system/proc/kernel_text.hpp"

namespace memtide::record {
namespace {

/// Page walks get a hundredth of the time, and four times that when there is reason to hurry.
constexpr int rest_per_walk = 100;

/// A short job has few chances for a sweep, so the share may be up to eight times as high in the first 100 seconds.
/// It rises only as far as a trend needs, which is less the longer the job has kept its size.
Time rest_after_sweep(Time cost, Time now, Time last_rise) {
    const Time usual = cost * rest_per_walk;
    const double hurry = std::clamp(100 / to_seconds(now), 1.0, 8.0);
    return std::min(usual, std::max((now - last_rise) / 24, from_seconds(to_seconds(usual) / hurry)));
}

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
        const std::int64_t footprint = totals.pss + totals.swap + unmapped_shared_.count;
        Sample tree{.family = Family::Tree, .time = now, .spike = footprint + totals.spike};
        tree.set(Metric::TreeFootprint, footprint);
        tree.set(Metric::TreePss, totals.pss);
        tree.set(Metric::TreeRss, totals.rss);
        tree.set(Metric::TreeShared, totals.shared);
        tree.set(Metric::TreeSwap, totals.swap);
        tree.set(Metric::TreeTracked, totals.tracked);
        tree.set(Metric::TreeProcesses, totals.processes);
        sink_.post(tree);
        last_tree_sample_ = tree;
    }
    const Bytes level{totals.pss + totals.swap};
    if (level.count > level_at_last_rise_.count / 8 * 9) {
        level_at_last_rise_ = level;
        last_rise_ = now;
    }
    // The ledger has to follow a fast rise. Only a new high counts, so that churn does not keep the surveys busy.
    const bool eager = tree_.generation() != swept_generation_ || level.count > highest_swept_.count / 8 * 9;
    if (!sweep_.busy() && !put_off_ &&
        (std::exchange(survey_wanted_, false) || sweeps_.is_due(now) || (eager && now >= earliest_sweep_))) {
        highest_swept_ = std::max(highest_swept_, level);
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

    if (const auto use = probes_.use_of(image.id)) {
        sample->set(Metric::Tracked, use->tracked.count);
        sample->set(Metric::RssProbe, std::min(use->ring.count, value(Metric::RssShared)));
        sample->set(Metric::RssShared, system::difference(sample->get(Metric::RssShared), use->ring.count));
        totals.tracked = totals.tracked.value_or(0) + use->tracked.count;
    }

    const auto [entry, first_sight] = states_.try_emplace(image.id);
    State& state = entry->second;
    if (first_sight && member.forked) {
        // Its parent's last reading still covers the pages that they share.
        state.baseline = {.swap = 0, .rss = rss, .rss_anon = value(Metric::RssAnon)};
    }
    // A segment that is held by its descriptor is in no RSS.
    constexpr std::int64_t per_descriptor = 64 * kib;
    state.level = {sample->get(Metric::RssAnon).value_or(rss) + value(Metric::RssShared) + value(Metric::Swap) +
                   per_descriptor * value(Metric::Descriptors)};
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
    // gVisor does not split RSS by kind.
    const std::int64_t grown = sample->get(Metric::RssAnon) ? value(Metric::RssAnon) - base.rss_anon : rss - base.rss;
    state.own_memory = {value(Metric::Swap) +
                        (member.forked ? base.pss - base.borrowed + grown
                                       : sample->get(Metric::RssAnon).value_or(rss) + value(Metric::RssShared))};
    const std::int64_t carried = base.pss + grown + shared - base.shared;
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

std::optional<Bytes> ProcessSampler::level_of(ImageId image) const {
    const auto state = states_.find(image);
    return state != states_.end() ? std::optional(state->second.level) : std::nullopt;
}

Bytes ProcessSampler::own_memory_of(ImageId image) const {
    const auto state = states_.find(image);
    return state != states_.end() ? state->second.own_memory : Bytes{};
}

void ProcessSampler::start_sweep() {
    const Time before = thread_cpu_time();
    SurveyRequest request{.time = clock_.now()};
    for (const auto& [pid, member] : tree_.members()) {
        request.targets.push_back({member.image, member.stack_start, member.forked, member.injected});
    }
    std::ranges::sort(request.targets, {}, [](const SurveyTarget& target) { return target.image.id; });
    probes_.fill_in(request);
    sweep_.start([request = std::move(request), surveyor = surveyor_, generation = tree_.generation(),
                  preparation = thread_cpu_time() - before] {
        Sweep sweep{surveyor->take(request), request.time, generation};
        sweep.cost = preparation + thread_cpu_time();
        return sweep;
    });
}

void ProcessSampler::finish() {
    constexpr Time patience = std::chrono::milliseconds(400);
    if (auto sweep = sweep_.take(patience)) {
        apply(std::move(*sweep));
    }
    if (!sweep_.busy()) {
        start_sweep();
        if (auto sweep = sweep_.take(patience)) {
            apply(std::move(*sweep));
        }
    }
}

void ProcessSampler::apply(Sweep sweep) {
    const Time now = clock_.now();
    sweeps_.done(now, rest_after_sweep(sweep.cost, now, last_rise_));
    earliest_sweep_ = now + std::max<Time>(sweep.cost * rest_per_walk / 4, std::chrono::milliseconds(50));
    swept_generation_ = sweep.generation;
    // In a tree that never stands still, a slightly uneven sweep is better than none.
    const bool even = (sweep.survey.complete && sweep.generation == tree_.generation()) || ++sweeps_discarded_ > 2;
    left_behind_ = even ? 0 : left_behind_;
    sweeps_discarded_ = even ? 0 : sweeps_discarded_;
    unmapped_shared_ = sweep.survey.unmapped_shared;
    probes_.correct(sweep.survey.residences);
    for (Message& detail : sweep.survey.details) {
        sink_.post(std::move(detail));
    }
    for (const Sample& ledger : sweep.survey.ledgers) {
        if ((even || sweep.survey.complete) && (!ledger.subject.image || states_.contains(ledger.subject.image))) {
            sink_.post(ledger);
        }
    }
    for (auto& [image, reading] : sweep.survey.readings) {
        const auto state = states_.find(image);
        if (state == states_.end()) {
            continue;
        }
        Sample& sample = reading.sample;
        sample.subject.image = image;
        sample.time = sweep.time;
        // The recorder maps the ring too, which leaves the job half of it.
        const std::int64_t ring = probes_.use_of(image).value_or(ProbeUse{}).ring.count;
        sample.set(Metric::PssShared, system::difference(sample.get(Metric::PssShared), ring / 2));
        sink_.post(sample);
        if (even) {
            state->second.baseline = {
                .pss = sample.get(Metric::Pss).value_or(0),
                .borrowed = system::difference(sample.get(Metric::Pss), sample.get(Metric::Private)).value_or(0),
                .shared = sample.get(Metric::PssShared).value_or(0),
                .swap = sample.get(Metric::SwapPss),
                .rss = reading.rss,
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
