#include "analysis/queries/neighbours.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace memtide::analysis {
namespace {

using store::FrameKey;
using Place = std::tuple<NameId, NameId, int>;

Place function_of(const FrameKey& frame) {
    return {frame.file ? frame.file : frame.library, frame.function, 0};
}

Place line_of(const FrameKey& frame) {
    return {frame.file ? frame.file : frame.library, frame.function, frame.line};
}

class NeighbourList {
public:
    explicit NeighbourList(SortBy measure) : measure_(measure) {}

    void add(const Place& place, FrameId frame, StackId stack, const Tally& tally) {
        Entry& entry = entries_[place];
        if (!entry.neighbour.stacks.empty() && entry.neighbour.stacks.back() == stack) {
            return;
        }
        entry.neighbour.stacks.push_back(stack);
        entry.neighbour.tally += tally;
        if (weight_of(tally) > entry.heaviest) {
            entry.heaviest = weight_of(tally);
            entry.neighbour.stack = stack;
            entry.neighbour.id = frame;
        }
    }

    std::vector<Neighbour> heaviest(const store::CaptureReader& capture, std::size_t count) const {
        std::vector<Neighbour> list;
        for (const auto& [place, entry] : entries_) {
            list.push_back(entry.neighbour);
        }
        std::ranges::stable_sort(list, std::greater{}, [&](const Neighbour& each) { return weight_of(each.tally); });
        list.resize(std::min(list.size(), count));
        for (Neighbour& each : list) {
            each.frame = capture.frame(each.id);
        }
        return list;
    }

private:
    struct Entry {
        Neighbour neighbour;
        std::int64_t heaviest = -1;
    };

    std::int64_t weight_of(const Tally& tally) const { return std::abs(tally.by(measure_).count); }

    SortBy measure_;
    std::map<Place, Entry> entries_;
};

}  // namespace

Neighbours neighbours_of(const Scope& scope, const SiteQuery& query, FrameId frame, bool fold) {
    const store::CaptureReader& capture = scope.capture();
    Neighbours result{capture.frame(frame)};
    result.function.line = 0;
    const std::vector<Tally> tallies = tally_stacks(scope, query).tallies;
    const std::vector<FrameKey> keys = capture.frame_keys();
    const Place wanted = function_of(keys.at(index_of(frame)));
    const std::vector<Frame> frames = fold ? capture.frames() : std::vector<Frame>{};
    const auto nearest = [&](auto&& side) {
        const auto own =
            std::ranges::find_if(side, [&](FrameId id) { return !fold || is_own_code(frames[index_of(id)]); });
        return own != side.end() ? *own : side.front();
    };
    NeighbourList callers(query.sort_by);
    NeighbourList callees(query.sort_by);
    capture.for_each_path([&](StackId stack, std::span<const FrameId> path) {
        const Tally tally = index_of(stack) < tallies.size() ? tallies[index_of(stack)] : Tally{};
        bool seen = false;
        for (std::size_t depth = 0; depth < path.size() && tally != Tally{}; ++depth) {
            if (function_of(keys[index_of(path[depth])]) != wanted) {
                continue;
            }
            result.total += std::exchange(seen, true) ? Tally{} : tally;
            if (depth == 0) {
                result.own += tally;
            } else {
                const FrameId callee = nearest(path.first(depth) | std::views::reverse);
                callees.add(function_of(keys[index_of(callee)]), callee, stack, tally);
            }
            if (depth + 1 < path.size()) {
                const FrameId caller = nearest(path.subspan(depth + 1));
                callers.add(line_of(keys[index_of(caller)]), caller, stack, tally);
            }
        }
    });
    result.callers = callers.heaviest(capture, query.top);
    result.callees = callees.heaviest(capture, query.top);
    for (Neighbour& callee : result.callees) {
        callee.frame.line = 0;
    }
    return result;
}

AnnotatedSource annotate_source(const Scope& scope, const SiteQuery& query, FrameId frame) {
    constexpr int lines_around = 1000;
    const store::CaptureReader& capture = scope.capture();
    AnnotatedSource source{capture.frame(frame)};
    source.lines = capture.source(frame, source.frame.line - lines_around, source.frame.line + lines_around);
    if (std::ranges::count(source.lines, source.frame.line, &SourceLine::number) == 0) {
        return {source.frame};
    }
    const std::vector<Tally> tallies = tally_stacks(scope, query).tallies;
    const std::vector<FrameKey> keys = capture.frame_keys();
    const NameId file = keys.at(index_of(frame)).file;
    capture.for_each_path([&](StackId stack, std::span<const FrameId> path) {
        const Bytes size = index_of(stack) < tallies.size() ? tallies[index_of(stack)].by(query.sort_by) : Bytes{};
        std::set<int> counted;
        for (const FrameId id : size != Bytes{} ? path : path.first(0)) {
            if (const FrameKey& key = keys[index_of(id)]; key.file == file && counted.insert(key.line).second) {
                source.sizes[key.line] += size;
            }
        }
    });
    return source;
}

}  // namespace memtide::analysis
