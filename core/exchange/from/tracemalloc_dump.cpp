#include "exchange/from/readers.hpp"
#include "exchange/limits.hpp"

namespace memtide::exchange {
namespace {

using Value = Pickle::Value;

/// Innermost first in every version's file.
std::vector<FrameId> frames_of(const Pickle& pickle, Value traceback, Code& code) {
    std::vector<FrameId> frames;
    for (const Value frame : pickle.items(traceback)) {
        std::vector<Value> place = pickle.items(frame);
        place.resize(2);
        frames.push_back(code.add_python(pickle.string(place[0]), pickle.integer(place[1])));
    }
    return frames;
}

}  // namespace

std::optional<Source> from_tracemalloc_dump(Input& input, const Pickle& pickle, Code& code) {
    if (pickle.class_of(pickle.root()) != "Snapshot") {
        return std::nullopt;
    }
    const Value traces = pickle.member(pickle.member(pickle.root(), "traces"), "_traces");
    if (!traces) {
        return std::nullopt;
    }
    // Blocks share their tracebacks, so each is read once.
    std::map<std::tuple<std::int64_t, std::uint32_t, Domain>, Holding> holdings;
    std::int64_t total = 0;
    for (const Value trace : pickle.items(traces)) {
        std::vector<Value> parts = pickle.items(trace);
        parts.resize(3);
        // The other domains are those of extensions such as NumPy.
        const Domain domain = pickle.integer(parts[0]) == 0 ? Domain::Python : Domain::Heap;
        Holding& holding = holdings[{parts[2].at, parts[2].size, domain}];
        holding.stack = holding.stack ? holding.stack : code.add({frames_of(pickle, parts[2], code), domain});
        holding.bytes += pickle.size(parts[1]);
        ++holding.blocks;
        total += pickle.size(parts[1]);
        if (total > largest_amount) {
            input.fail("its blocks add up to more than any machine holds");
        }
    }
    Source source{.format = "tracemalloc dumps", .measure = traced_by_tracemalloc, .states = {{}}};
    for (const auto& [traceback, holding] : holdings) {
        source.states.front().live.push_back(holding);
    }
    return source;
}

}  // namespace memtide::exchange
