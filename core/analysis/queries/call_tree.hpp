#pragma once

#include <unordered_map>

#include "analysis/queries/tally.hpp"

namespace memtide::analysis {

/// What a box of a flame graph, or a row of a tree, stands for.
struct CallLabel {
    /// Of folded frames, only `function` is set, to the name of their library.
    Frame frame;
    bool folded = false;
};

struct CallNode {
    std::size_t label = 0;
    std::size_t parent = 0;
    /// Widest first. Those too slight to draw are left out, but count in `total`.
    std::vector<std::size_t> children;
    Tally total;
    /// Of the stacks that end here.
    Tally own;
    /// Its width, which is at least that of its children together.
    double weight = 0;
    /// Its heaviest stack, and its own frame in that.
    StackId stack;
    FrameId frame;
    /// Its part of CallTree::stacks.
    std::size_t first_stack = 0;
    std::size_t stack_count = 0;
};

struct CallTree {
    std::vector<CallLabel> labels;
    /// The first is the root, which has no label.
    std::vector<CallNode> nodes;
    std::vector<StackId> stacks;

    std::span<const StackId> stacks_of(const CallNode& node) const {
        return std::span(stacks).subspan(node.first_stack, node.stack_count);
    }
};

struct CallTreeShape {
    /// From where memory was asked for out to the callers.
    bool bottom_up = false;
    /// Frames that follow each other in one library become one, and so does a whole import.
    bool fold = true;
};

/// Merges the stacks of one capture, or of two.
class CallTreeBuilder {
public:
    explicit CallTreeBuilder(CallTreeShape shape) : shape_(shape) {}

    /// `frames` and `identities` are indexed by frame id, and frames of equal identity merge. The first capture to
    /// have a frame gives it its label.
    void add(const store::CaptureReader& capture, std::span<const Frame> frames,
             std::span<const std::string> identities, std::span<const Tally> tallies);

    /// `weigh` is given the sum of the stacks that have merged into one.
    CallTree build(const std::function<double(const Tally&)>& weigh) &&;

private:
    struct Call {
        std::uint32_t label;
        FrameId frame;
    };
    struct Path {
        std::vector<Call> calls;
        StackId stack;
        Tally tally;
        double weight = 0;
    };

    std::uint32_t label_for(const std::string& identity, const CallLabel& label);
    void add_children(std::size_t parent, std::size_t depth, double least_weight);
    CallNode node_for(std::size_t first, std::size_t last, std::size_t length) const;

    CallTreeShape shape_;
    std::unordered_map<std::string, std::uint32_t> label_numbers_;
    std::vector<Path> paths_;
    CallTree tree_;
};

/// The user's frames are kept apart by line, unless the query groups by function or wider. With `gains_only`, a stack
/// that shrank has no width, as a flame graph needs.
CallTree call_tree(const Scope& scope, const SiteQuery& query, CallTreeShape shape, bool gains_only);

}  // namespace memtide::analysis
