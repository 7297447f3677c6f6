#include "analysis/queries/concurrent_recordings.hpp"

#include <algorithm>
#include <set>

#include "analysis/queries/processes.hpp"

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

struct Overlap {
    TimeRange life;
    std::vector<Pid> pids;
    Time recorded{};
};

}  // namespace

std::vector<Scope> concurrent_recordings(const Scope& scope) {
    if (!scope.whole_tree() || scope.run().recordings < 2) {
        return {};
    }
    // Within these, the differences pass for warm-up and tear-down.
    const Time duration = scope.run().duration;
    const Time start_slack = std::max<Time>(2s, duration / 10);
    const Time end_slack = std::max<Time>(1s, duration / 100);
    const std::vector<Process> processes = processes_of(scope.images());
    std::vector<Overlap> overlaps;
    std::vector<std::size_t> places;
    std::set<int> ranks;
    for (const Process& process : processes) {
        const TimeRange life{process.started, process.ended.value_or(duration)};
        const auto alike = std::ranges::find_if(overlaps, [&](const Overlap& overlap) {
            return std::chrono::abs(overlap.life.from - life.from) <= start_slack &&
                   std::chrono::abs(overlap.life.to - life.to) <= end_slack;
        });
        // A brief orphan has no parent either, and goes with the process before it.
        const bool has_new_rank = process.rank && ranks.insert(*process.rank).second;
        const bool is_root = !process.parent && (places.empty() || has_new_rank || life.length() >= 1s);
        places.push_back(process.parent ? places[*process.parent]
                         : is_root      ? static_cast<std::size_t>(alike - overlaps.begin())
                                        : places.back());
        if (places.back() == overlaps.size()) {
            overlaps.push_back({life});
        }
        overlaps[places.back()].pids.push_back(process.pid);
        overlaps[places.back()].recorded += is_root ? life.length() : Time{};
    }
    std::ranges::stable_sort(overlaps, std::greater{}, &Overlap::recorded);
    std::vector<Scope> scopes;
    for (const Overlap& overlap : std::span(overlaps).first(overlaps.size() > 1 ? overlaps.size() : 0)) {
        scopes.emplace_back(scope.capture(), overlap.pids);
    }
    return scopes;
}

}  // namespace memtide::analysis
