#include "record/loops/phase_log.hpp"

#include <algorithm>

namespace memtide::record {

using namespace std::chrono_literals;

bool PhaseLog::has_lasted(const OpenPhase& open) const {
    // The more have been kept, the longer the next has to be, which bounds their number.
    constexpr int kept_per_doubling = 5000;
    const Time shortest = 200ms * (std::int64_t{1} << std::min(kept_ / kept_per_doubling, 24));
    return open.looks > 1 && open.phase.to - open.phase.from >= shortest;
}

void PhaseLog::close_from(std::size_t depth, Time time) {
    for (; open_.size() > depth; open_.pop_back()) {
        open_.back().phase.to = time;
        if (has_lasted(open_.back())) {
            sink_.post(open_.back().phase);
            ++kept_;
        }
    }
}

void PhaseLog::add(const StackSample& sample, Time since, Time now) {
    const Time border = since + (now - since) / 2;
    const std::int64_t outer =
        sample.loops.empty() ? 0 : sample.loops.front().position.value_or(pyheap::Position{}).taken;
    for (std::size_t depth = 0; depth < sample.phases.size(); ++depth) {
        const auto& [kind, name] = sample.phases[depth];
        const bool is_part_of_pass = kind == Phase::Kind::CallInLoop || (kind == Phase::Kind::Loop && depth > 0);
        const std::int64_t pass = is_part_of_pass ? outer : 0;
        if (depth < open_.size() && (open_[depth].phase.name != name || open_[depth].pass != pass)) {
            close_from(depth, border);
        }
        if (depth == open_.size()) {
            open_.push_back({{image_, border, static_cast<int>(depth), now, name}, pass});
        }
        OpenPhase& open = open_[depth];
        ++open.looks;
        open.phase.to = now;
        if (now >= open.next_post && has_lasted(open)) {
            sink_.post(open.phase);
            open.next_post = now + 1s;
        }
    }
    close_from(sample.phases.size(), border);
}

void PhaseLog::finish() {
    close_from(0, open_.empty() ? Time{} : open_.front().phase.to);
}

}  // namespace memtide::record
