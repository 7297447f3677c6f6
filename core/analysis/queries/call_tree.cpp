#include "analysis/queries/call_tree.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/queries/describe.hpp"

namespace memtide::analysis {
namespace {

/// About a pixel of a wide screen.
constexpr double least_share = 1.0 / 2000;

}  // namespace

std::uint32_t CallTreeBuilder::label_for(const std::string& identity, const CallLabel& label) {
    const auto [entry, added] = label_numbers_.try_emplace(identity, static_cast<std::uint32_t>(tree_.labels.size()));
    if (added) {
        tree_.labels.push_back(label);
    }
    return entry->second;
}

void CallTreeBuilder::add(const store::CaptureReader& capture, std::span<const Frame> frames,
                          std::span<const std::string> identities, std::span<const Tally> tallies) {
    const auto folds = [&](const Frame& frame) { return shape_.fold && !is_own_code(frame); };
    std::vector<std::uint32_t> labels(frames.size());
    std::vector<bool> imports(frames.size());
    for (std::size_t index = 1; index < frames.size(); ++index) {
        const Frame& frame = frames[index];
        const std::string library = folds(frame) ? fold_name(frame) : "";
        labels[index] = folds(frame) ? label_for('\n' + library, {{.function = library}, true})
                                     : label_for(identities[index], {frame});
        imports[index] = is_import_machinery(frame);
    }
    capture.for_each_path([&](StackId stack, std::span<const FrameId> innermost_first) {
        if (index_of(stack) >= tallies.size() || tallies[index_of(stack)] == Tally{}) {
            return;
        }
        Path path{.stack = stack, .tally = tallies[index_of(stack)]};
        bool importing = false;
        for (std::size_t depth = innermost_first.size(); depth-- > 0;) {
            const std::size_t index = index_of(innermost_first[depth]);
            const bool absorbed =
                folds(frames[index]) && !path.calls.empty() &&
                (importing || path.calls.back().label == labels[index] || frames[index].origin == Origin::Allocator);
            if (!absorbed) {
                path.calls.push_back({labels[index], innermost_first[depth]});
            }
            importing = folds(frames[index]) && (importing || imports[index]);
            // The interpreter's own frames may come before those of an import, and must not split it in two.
            while (importing && path.calls.size() > 1 && folds(frames[index_of(path.calls.end()[-2].frame)])) {
                path.calls.pop_back();
            }
            path.calls.back().label = imports[index] && importing ? labels[index] : path.calls.back().label;
        }
        if (shape_.bottom_up) {
            std::ranges::reverse(path.calls);
        }
        paths_.push_back(std::move(path));
    });
}

CallNode CallTreeBuilder::node_for(std::size_t first, std::size_t last, std::size_t length) const {
    CallNode node{.first_stack = first, .stack_count = last - first};
    const auto paths = std::span(paths_).subspan(first, last - first);
    for (const Path& path : paths) {
        node.total += path.tally;
        node.own += path.calls.size() == length ? path.tally : Tally{};
        node.weight += path.weight;
    }
    if (const auto heaviest = std::ranges::max_element(paths, {}, &Path::weight); heaviest != paths.end()) {
        node.stack = heaviest->stack;
        if (length > 0) {
            node.label = heaviest->calls[length - 1].label;
            node.frame = heaviest->calls[length - 1].frame;
        }
    }
    return node;
}

void CallTreeBuilder::add_children(std::size_t parent, std::size_t depth, double least_weight) {
    std::size_t first = tree_.nodes[parent].first_stack;
    const std::size_t end = first + tree_.nodes[parent].stack_count;
    while (first < end && paths_[first].calls.size() == depth) {
        ++first;
    }
    std::vector<std::size_t> children;
    for (std::size_t last = first; first < end; first = last) {
        while (last < end && paths_[last].calls[depth].label == paths_[first].calls[depth].label) {
            ++last;
        }
        if (CallNode node = node_for(first, last, depth + 1); node.weight > least_weight) {
            node.parent = parent;
            children.push_back(tree_.nodes.size());
            tree_.nodes.push_back(std::move(node));
            add_children(children.back(), depth + 1, least_weight);
        }
    }
    std::ranges::stable_sort(children, std::greater{}, [&](std::size_t child) { return tree_.nodes[child].weight; });
    tree_.nodes[parent].children = std::move(children);
}

CallTree CallTreeBuilder::build(const std::function<double(const Tally&)>& weigh) && {
    const auto before = [](const Path& one, const Path& other) {
        return std::ranges::lexicographical_compare(one.calls, other.calls, {}, &Call::label, &Call::label);
    };
    std::ranges::sort(paths_, before);
    for (auto first = paths_.begin(), last = first; first != paths_.end(); first = last) {
        Tally merged;
        for (; last != paths_.end() && !before(*first, *last); ++last) {
            merged += last->tally;
            tree_.stacks.push_back(last->stack);
        }
        std::ranges::max_element(first, last, {}, [&](const Path& path) { return weigh(path.tally); })->weight =
            weigh(merged);
    }
    tree_.nodes.push_back(node_for(0, paths_.size(), 0));
    add_children(0, 0, tree_.nodes.front().weight * least_share);
    return std::move(tree_);
}

CallTree call_tree(const Scope& scope, const SiteQuery& query, CallTreeShape shape, bool gains_only) {
    const bool by_line = query.group_by == GroupBy::Line || query.group_by == GroupBy::Stack;
    std::vector<Frame> frames = scope.capture().frames();
    std::vector<std::string> identities;
    for (Frame& frame : frames) {
        frame.line = by_line && is_own_code(frame) ? frame.line : 0;
        identities.push_back(describe(frame));
    }
    CallTreeBuilder builder(shape);
    builder.add(scope.capture(), frames, identities, tally_stacks(scope, query).tallies);
    return std::move(builder).build([&](const Tally& tally) {
        const auto bytes = static_cast<double>(tally.by(query.sort_by).count);
        return gains_only ? std::max(bytes, 0.0) : std::abs(bytes);
    });
}

}  // namespace memtide::analysis
