#pragma once

#include <map>

#include "analysis/queries/tally.hpp"

// What surrounds one frame: its callers, its callees and the other lines of its file. A stack counts once for each,
// however it recurses.

namespace memtide::analysis {

struct Neighbour {
    Frame frame;
    /// Of the stacks in which it stands right beside the function.
    Tally tally;
    /// The heaviest of those, and its own frame there.
    StackId stack;
    FrameId id;
    std::vector<StackId> stacks;
};

struct Neighbours {
    Frame function;
    /// Of all stacks through the function, and of those that end in it.
    Tally total;
    Tally own;
    /// Heaviest first. Callers are kept apart by line.
    std::vector<Neighbour> callers;
    std::vector<Neighbour> callees;
};

/// With `fold`, a neighbour is the nearest frame of the user's own, where the stack has one on that side.
Neighbours neighbours_of(const Scope& scope, const SiteQuery& query, FrameId frame, bool fold = false);

struct AnnotatedSource {
    Frame frame;
    /// What the capture holds of the frame's file. Empty unless that includes the frame's own line.
    std::vector<SourceLine> lines;
    /// By line, in the query's measure, with all that the line calls.
    std::map<int, Bytes> sizes;
};

AnnotatedSource annotate_source(const Scope& scope, const SiteQuery& query, FrameId frame);

}  // namespace memtide::analysis
