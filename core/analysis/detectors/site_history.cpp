#include "analysis/detectors/site_history.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/queries/history.hpp"
#include "model/site.hpp"

namespace memtide::analysis {
namespace {

/// The range's ends, and between them the lowest snapshot of each stretch, when least churn is in the way.
std::vector<Time> choose_moments(const Series& tracked, TimeRange range) {
    // Each costs a read of every stack.
    constexpr int stretches = 16;
    const Points inside = points_in(tracked, {point_at(tracked, range.from).value_or(Point{}).time, range.to});
    if (inside.size() < 2) {
        return {};
    }
    std::vector<Time> moments{inside.front().time};
    const Time stretch = span_of(inside) / stretches;
    for (int index = 1; index < stretches; ++index) {
        const Time middle = inside.front().time + stretch * index;
        const Points near = points_in(inside.first(inside.size() - 1),
                                      {std::max(middle - stretch / 2, moments.back() + Time{1}), middle + stretch / 2});
        if (!near.empty()) {
            moments.push_back(std::ranges::min(near, {}, &Point::value).time);
        }
    }
    moments.push_back(inside.back().time);
    return moments;
}

/// A block that a larger one from its stack replaces lives on in that one, and only the difference is born. The two
/// overlap for as long as the copy takes, which blurs a curve.
void follow_replacements(std::vector<Life>& lives) {
    std::ranges::stable_sort(lives, {}, &Life::born);
    const std::vector<Life> blocks = lives;
    for (std::size_t index = blocks.size(); index-- > 1;) {
        const Life& old = blocks[index - 1];
        const Life& next = blocks[index];
        const Time until = index + 1 < blocks.size() ? blocks[index + 1].born : Time::max();
        if (old.variance == 0 && next.amount > old.amount && old.died >= next.born && old.died <= until &&
            old.died < next.died.value_or(Time::max())) {
            lives[index - 1].died = lives[index].died;
            lives[index].amount -= old.amount;
        }
    }
}

/// Indexed by stack id.
std::vector<std::vector<Life>> read_lives(const DetectorContext& context) {
    const TimeRange range = context.range();
    std::vector<std::vector<Life>> lives(context.stacks().size());
    if (range.length() < 8 * shortest_kept_life(range.to)) {
        return lives;
    }
    for (const BlockLife& life : context.capture().block_lives(range)) {
        const auto image = std::ranges::lower_bound(context.all_images(), life.image, {}, &Image::id);
        if (image != context.all_images().end() && image->id == life.image) {
            const auto bytes = static_cast<double>(life.bytes.count);
            lives[index_of(life.stack)].push_back({life.born, life.died ? life.died : image->ended, bytes,
                                                   bytes * (bytes - static_cast<double>(life.size.count))});
        }
    }
    std::ranges::for_each(lives, follow_replacements);
    return lives;
}

/// A curve costs memory for every snapshot, so only the sites and the stacks that changed most get one.
void read_curves(const DetectorContext& context, std::vector<SiteHistory>& sites) {
    constexpr std::size_t most_sites = 32;
    constexpr std::size_t most_stacks_of_a_site = 3;
    const auto swing_of = [](const SiteHistory& site) {
        std::int64_t swing = 0;
        for (const StackHistory& stack : site.stacks) {
            swing += stack.may_repeat() ? stack.swing + 4 * std::max<std::int64_t>(stack.change(), 0) : 0;
        }
        return swing;
    };
    std::vector<std::pair<std::int64_t, SiteHistory*>> ranked;
    for (SiteHistory& site : sites) {
        if (const std::int64_t swing = swing_of(site); swing >= 2 * mib) {
            ranked.emplace_back(swing, &site);
        }
    }
    std::ranges::sort(ranked, std::greater{});
    ranked.resize(std::min(ranked.size(), most_sites));

    std::vector<std::vector<StackId>> groups;
    std::vector<Series*> curves;
    for (const auto& [swing, site] : ranked) {
        std::vector<StackId> rest;
        for (StackHistory& stack : site->stacks) {
            if (!stack.may_repeat()) {
                continue;
            }
            if (stack.change() >= mib && &stack < site->stacks.data() + most_stacks_of_a_site) {
                groups.push_back({stack.id});
                curves.push_back(&stack.curve);
            } else {
                rest.push_back(stack.id);
            }
        }
        groups.push_back(std::move(rest));
        curves.push_back(&site->rest);
    }
    const std::vector<Series> histories =
        live_histories(context.scope(), context.all_images(), groups, context.range());
    for (std::size_t index = 0; index < curves.size(); ++index) {
        const Points inside = points_in(histories[index], context.range());
        curves[index]->assign(inside.begin(), inside.end());
    }
}

}  // namespace

bool StackHistory::may_repeat() const {
    int rises = 0;
    for (std::size_t index = 1; index < amounts.size(); ++index) {
        rises += amounts[index].bytes - amounts[index - 1].bytes > swing / 64 ? 1 : 0;
    }
    return rises >= 3 || swing < mib || is_of_pool;
}

SiteHistories read_site_histories(const DetectorContext& context) {
    std::vector<store::StackAmounts> moments;
    for (const Time time : choose_moments(context.scope().tracked(), context.range())) {
        moments.push_back(context.capture().live_at(time, context.all_images()));
    }
    if (moments.empty()) {
        return {};
    }
    std::vector<std::vector<Life>> lives = read_lives(context);
    const auto frames = context.capture().frame_keys();
    std::map<std::tuple<bool, bool, NameId, int, NameId>, SiteHistory> lines;
    double variance = 0;
    for (std::size_t index = 1; index < context.stacks().size(); ++index) {
        const store::StackInfo& info = context.stacks()[index];
        StackHistory stack{.id = StackId{static_cast<std::int32_t>(index)}};
        stack.amounts.reserve(moments.size());
        std::int64_t lowest = moments.front()[index].bytes;
        std::int64_t highest = lowest;
        for (const store::StackAmounts& all : moments) {
            const std::int64_t bytes = stack.amounts.emplace_back(all[index]).bytes;
            lowest = std::min(lowest, bytes);
            highest = std::max(highest, bytes);
        }
        stack.swing = highest - lowest;
        if (info.importing || stack.swing == 0) {
            continue;
        }
        variance +=
            static_cast<double>(stack.amounts.front().variance) + static_cast<double>(stack.amounts.back().variance);
        const bool is_shared = info.domain == Domain::Shared;
        const bool is_pool = info.domain == Domain::Mapping && maps_pools(context.capture().frame(info.owner));
        stack.is_of_pool = is_pool;
        stack.lives = is_pool ? std::vector<Life>{} : std::move(lives[index]);
        const store::FrameKey& site = frames[index_of(is_pool ? info.owner : info.site)];
        SiteHistory& history = is_pool ? lines[{false, true, site.library, 0, {}}]
                                       : lines[{is_shared, false, site.file ? site.file : site.library, site.line,
                                                site.line > 0 ? NameId{} : site.function}];
        history.is_shared = is_shared;
        history.is_pool = is_pool;
        history.stacks.push_back(std::move(stack));
    }

    SiteHistories histories{.error = std::sqrt(std::max(variance, 0.0)) * kib};
    for (auto& [line, site] : lines) {
        std::ranges::stable_sort(site.stacks, std::greater{}, &StackHistory::change);
        histories.sites.push_back(std::move(site));
    }
    read_curves(context, histories.sites);
    return histories;
}

}  // namespace memtide::analysis
