#include "pyheap/variables.hpp"

#include <algorithm>
#include <cmath>

#include "pyheap/adapters/payload.hpp"

namespace memtide::pyheap {
namespace {

using TreeNode = RetainedTree::Node;

constexpr double smallest_part = 256 * kib;
constexpr int deepest_part = 12;

Bytes rounded(double bytes) {
    return {std::llround(std::min(bytes, 0x1p50))};
}

/// Pieces from all over a buffer. Empty if they are all alike, since buffers of zeros or ones are no copies.
std::string excerpt_of(HeapReader& heap, AddressRange buffer) {
    constexpr std::uint64_t pieces = 32;
    constexpr std::uint64_t piece = 64;
    std::string excerpt;
    std::set<std::string> distinct;
    for (std::uint64_t index = 1; index <= pieces; ++index) {
        excerpt +=
            *distinct.insert(heap.bytes(buffer.start + (buffer.length() / piece - 2) * index / pieces * piece, piece))
                 .first;
    }
    return distinct.size() > pieces / 2 ? excerpt : "";
}

}  // namespace

Variables::Variables(Objects& objects, const Roots& roots, const RetainedTree& tree)
    : objects_(objects), roots_(roots), tree_(tree) {
    for (Index index = 0; index < tree.size(); ++index) {
        const TreeNode& node = tree[index];
        if (node.type != nullptr && node.retained >= smallest_part && !node.is_among_many) {
            large_parts_[tree[node.parent].parent == RetainedTree::none ? RetainedTree::none : node.parent].push_back(
                index);
        }
    }
}

std::span<const Variables::Index> Variables::large_parts_of(Index node) const {
    const auto found = large_parts_.find(node);
    return found != large_parts_.end() ? std::span(found->second) : std::span<const Index>{};
}

Bytes Variables::total() const {
    double sum = 0;
    for (const TreeNode& node : tree_.nodes) {
        sum += node.parent == RetainedTree::none ? node.retained : 0;
    }
    return rounded(sum);
}

Roles Variables::roles() const {
    Roles roles;
    for (const TreeNode& node : tree_.nodes) {
        if (node.role && node.type == nullptr) {
            roles[*node.role] += rounded(node.retained);
        }
    }
    return roles;
}

std::pair<Root, References> Variables::route_to(Index node) const {
    References steps;
    for (; tree_[node].parent != RetainedTree::none; node = tree_[node].parent) {
        steps.push_back({tree_[node].label, tree_[node].address});
    }
    std::ranges::reverse(steps);
    return {tree_.roots[tree_[node].address], steps};
}

std::optional<Destination> Variables::destination_of(Index node) const {
    const auto [root, steps] = route_to(node);
    return describe_route(objects_, roots_, root, steps);
}

std::optional<Destination> Variables::destination_within_items_of(Index node) const {
    std::map<std::uint64_t, std::pair<double, Index>> by_name;
    for (Index index = node + 1; index < tree_.size() && tree_[node].type->is_container(); ++index) {
        const TreeNode& part = tree_[index];
        if (part.type != nullptr && tree_[part.parent].parent == node && !part.is_inside &&
            part.label.form != Label::Form::Index && part.label.form != Label::Form::Field &&
            part.label.form != Label::Form::Same &&
            (is_users(tree_[part.parent]) || objects_.text_of(part.label.value, 1) != "_")) {
            by_name[part.label.value] = {by_name[part.label.value].first + part.retained, index};
        }
    }
    for (const auto& [name, sum] : by_name) {
        if (sum.first > 0.75 * tree_[node].retained && objects_.length_of(tree_[node].address, *tree_[node].type) > 1) {
            const auto [root, steps] = route_to(sum.second);
            return describe_route(objects_, roots_, root, steps, {steps.size() - 2});
        }
    }
    return destination_of(node);
}

std::vector<HolderLink> Variables::links_of(Index node) const {
    std::vector<bool> is_beneath(tree_.nodes.size());
    for (Index index = node; index < tree_.size(); ++index) {
        const Index parent = tree_[index].parent;
        is_beneath[static_cast<std::size_t>(index)] =
            index == node || (parent >= node && is_beneath[static_cast<std::size_t>(parent)]);
    }
    std::map<StackId, HolderLink> by_stack;
    for (const auto& [holder, block] : tree_.reached_blocks) {
        if (is_beneath[static_cast<std::size_t>(holder)]) {
            HolderLink& link = by_stack.try_emplace(block->stack, HolderLink{block->stack}).first->second;
            link.bytes += rounded(block->bytes() * tree_[holder].weight);
            ++link.samples;
        }
    }
    std::vector<HolderLink> links;
    std::ranges::transform(by_stack, std::back_inserter(links), [](const auto& each) { return each.second; });
    return links;
}

bool Variables::is_users(const TreeNode& node) const {
    if (node.type->kind == Kind::Generator) {
        return roots_.users_root_of(frame_of(objects_, node.address, *node.type)).has_value();
    }
    return roots_.is_users_class(node.type->kind == Kind::Class ? node.address : node.type->address);
}

// NOLINTBEGIN(misc-no-recursion): their depth is bounded.
bool Variables::leads_to_users(Index node, int depth) const {
    return !tree_[node].is_inside && depth < deepest_part &&
           (is_users(tree_[node]) || std::ranges::any_of(
                                         large_parts_of(node),
                                         [&](Index part) {
                                             return tree_[part].retained > tree_[node].retained / 2 &&
                                                    leads_to_users(part, depth + 1);
                                         }));
}

/// The items of a container belong to it, and so does what a library keeps private, unless the user's objects are
/// there.
bool Variables::is_own_variable(Index part) const {
    const TreeNode& node = tree_[part];
    const TreeNode& above = tree_[node.parent];
    if (node.is_inside) {
        return false;
    }
    if (node.label.is_item()) {
        return node.retained > 0.9 * above.retained && leads_to_users(part, 0);
    }
    if (node.label.form == Label::Form::Same || is_users(above) || above.type->kind == Kind::Function) {
        return true;
    }
    const bool is_public = node.label.form == Label::Form::Attribute && objects_.text_of(node.label.value, 1) != "_";
    return (is_public && node.type->kind != Kind::Native) || leads_to_users(part, 0);
}

void Variables::collect(Index node, double least, int depth, std::vector<std::pair<Index, double>>& sizes) const {
    double rest = tree_[node].retained;
    for (const Index part : depth < deepest_part ? large_parts_of(node) : std::span<const Index>{}) {
        if (tree_[part].retained >= least && is_own_variable(part)) {
            rest -= tree_[part].retained;
            collect(part, least, depth + 1, sizes);
        }
    }
    if (rest >= least) {
        sizes.emplace_back(node, rest);
    }
}
// NOLINTEND(misc-no-recursion)

std::vector<Variables::Listed> Variables::list(Bytes least) const {
    constexpr std::size_t most_listed = 64;
    std::vector<std::pair<Index, double>> sizes;
    for (const Index variable : large_parts_of(RetainedTree::none)) {
        collect(variable, static_cast<double>(least.count), 0, sizes);
    }
    std::ranges::stable_sort(sizes, std::greater{}, [](const auto& each) { return each.second; });
    std::vector<Listed> listed;
    // For each node, the listed variable that it belongs to.
    std::vector<int> places(tree_.nodes.size(), -1);
    for (const auto& [index, bytes] : std::span(sizes).first(std::min(sizes.size(), most_listed))) {
        const TreeNode& node = tree_[index];
        const auto destination = destination_of(index);
        if (!destination || objects_.type_of(node.address) != node.type) {
            continue;
        }
        // A library's classes and registries lead on to all its code, which belongs to the imports.
        if (!destination->root.is_users() && !node.type->is_container() &&
            (node.type->kind == Kind::Class || (node.traits & IsLowerBound) != 0)) {
            continue;
        }
        Variable variable{.module = roots_.module_name_of(destination->root),
                          .function = roots_.function_name_of(destination->root),
                          .expression = destination->expression,
                          .type = destination->type.empty() ? node.type->name : destination->type,
                          .bytes = rounded(bytes),
                          .traits = node.traits | (destination->root.is_users() ? 0U : IsOfLibrary) |
                                    (bytes < node.retained ? IsRemainder : 0U)};
        if (node.type->is_container()) {
            variable.length = objects_.length_of(node.address, *node.type);
        } else if (node.type->kind == Kind::Array || node.type->kind == Kind::Tensor) {
            variable.length = payload_of(objects_, node.address, *node.type).elements;
        }
        places[static_cast<std::size_t>(index)] = static_cast<int>(listed.size());
        listed.push_back({std::move(variable), index, destination->root});
    }
    for (std::size_t index = 0; index < places.size(); ++index) {
        const Index parent = tree_.nodes[index].parent;
        places[index] = places[index] < 0 && parent != RetainedTree::none ? places[static_cast<std::size_t>(parent)]
                                                                          : places[index];
    }
    note_sharing(listed, places);
    note_copies(listed, places);
    return listed;
}

std::string Variables::name_of(const RetainedTree::Name& name) const {
    const auto destination =
        describe_route(objects_, roots_, tree_.roots[static_cast<std::size_t>(name.root)], {name.reference});
    return destination ? destination->expression : "";
}

/// A library's frame that is working on an object is no second holder of it.
void Variables::note_sharing(std::vector<Listed>& listed, const std::vector<int>& places) const {
    std::vector<bool> is_shared(tree_.nodes.size());
    std::map<std::pair<int, Index>, double> shared_bytes;
    std::vector<double> small_views(listed.size());
    std::vector<double> in_shared_pages(listed.size());
    for (std::size_t index = 0; index < tree_.nodes.size(); ++index) {
        const TreeNode& node = tree_.nodes[index];
        if (places[index] < 0) {
            continue;
        }
        small_views[static_cast<std::size_t>(places[index])] += (node.traits & IsSmallView) != 0 ? node.retained : 0;
        in_shared_pages[static_cast<std::size_t>(places[index])] +=
            (node.traits & IsInSharedPages) != 0 ? node.own * node.weight : 0;
        const bool has_sharer =
            node.sharer != RetainedTree::none &&
            tree_.roots[static_cast<std::size_t>(tree_.names[static_cast<std::size_t>(node.sharer)].root)].is_users();
        const auto parent = static_cast<std::size_t>(node.parent);
        const bool is_counted = is_shared[parent] && places[parent] == places[index];
        is_shared[index] = has_sharer || is_counted;
        if (has_sharer && !is_counted) {
            shared_bytes[{places[index], node.sharer}] += node.retained;
        }
    }
    for (const auto& [key, bytes] : shared_bytes) {
        Variable& variable = listed[static_cast<std::size_t>(key.first)].variable;
        if (variable.shared_with.empty() && bytes > 0.4 * static_cast<double>(variable.bytes.count)) {
            variable.shared_with = name_of(tree_.names[static_cast<std::size_t>(key.second)]);
        }
    }
    for (std::size_t place = 0; place < listed.size(); ++place) {
        Variable& variable = listed[place].variable;
        const bool pins =
            small_views[place] > static_cast<double>(variable.bytes.count) / 2 && variable.shared_with.empty();
        variable.traits = pins ? variable.traits | IsSmallView : variable.traits & ~IsSmallView;
        variable.traits |=
            in_shared_pages[place] > static_cast<double>(variable.bytes.count) / 2 ? IsInSharedPages : 0U;
    }
}

void Variables::note_copies(std::vector<Listed>& listed, const std::vector<int>& places) const {
    constexpr std::size_t most_compared = 256;
    std::map<std::uint64_t, int> counts;
    for (const RetainedTree::Buffer& buffer : tree_.large_buffers) {
        ++counts[buffer.range.length()];
    }
    std::map<std::pair<std::uint64_t, std::string>, int> originals;
    std::map<std::pair<int, int>, std::uint64_t> copied;
    std::size_t compared = 0;
    for (const auto& [node, range] : tree_.large_buffers) {
        const int place = places[static_cast<std::size_t>(node)];
        if (place < 0 || counts[range.length()] < 2 || ++compared > most_compared) {
            continue;
        }
        if (std::string excerpt = excerpt_of(objects_.heap, range); !excerpt.empty()) {
            const int original = originals.try_emplace({range.length(), std::move(excerpt)}, place).first->second;
            copied[{place, original}] += original != place ? range.length() : 0;
        }
    }
    for (const auto& [pair, bytes] : copied) {
        Variable& copy = listed[static_cast<std::size_t>(pair.first)].variable;
        if (std::cmp_greater(bytes, copy.bytes.count * 3 / 4)) {
            copy.copy_of = listed[static_cast<std::size_t>(pair.second)].variable.expression;
        }
    }
}

}  // namespace memtide::pyheap
