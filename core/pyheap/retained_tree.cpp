#include "pyheap/retained_tree.hpp"

#include <algorithm>

namespace memtide::pyheap {
namespace {

/// An item that was read stands for those that were not, unless they all share what it leads to. The references that
/// were not found show how many do.
void assign_weights(RetainedTree& tree) {
    constexpr int fewest_alike = 4;
    const auto is_large = [](const RetainedTree::Node& node) { return node.own >= mib; };
    std::vector<int> large_nodes(tree.names.size());
    for (const RetainedTree::Node& node : tree.nodes) {
        if (node.is_among_many && is_large(node)) {
            ++large_nodes[static_cast<std::size_t>(node.variable)];
        }
    }
    for (RetainedTree::Node& node : tree.nodes) {
        if (node.parent == RetainedTree::none) {
            continue;
        }
        node.weight = tree[node.parent].weight * (node.label.is_item() ? tree[node.parent].item_weight : 1);
        if (node.found < node.references) {
            node.weight =
                std::max(1.0F, node.weight * static_cast<float>(node.found) / static_cast<float>(node.references));
        }
        const bool is_shared_buffer = node.type == nullptr && node.references == 1 && node.found > 1;
        const bool is_exception = is_large(node) && large_nodes[static_cast<std::size_t>(node.variable)] < fewest_alike;
        node.weight = is_shared_buffer || is_exception ? 1 : node.weight;
    }
}

void add_up(RetainedTree& tree) {
    for (RetainedTree::Index index = tree.size(); index-- > 0;) {
        RetainedTree::Node& node = tree[index];
        node.retained += (node.own + node.of_items * node.item_weight) * node.weight;
        node.traits |= node.item_weight > 1 ? IsEstimated : 0U;
        if (node.parent != RetainedTree::none) {
            tree[node.parent].retained += node.retained;
            tree[node.parent].traits |= node.traits & (IsEstimated | IsLowerBound);
        }
    }
}

}  // namespace

void RetainedTree::compute_retained_sizes() {
    assign_weights(*this);
    add_up(*this);
}

}  // namespace memtide::pyheap
