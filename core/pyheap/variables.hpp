#pragma once

#include "model/holder.hpp"
#include "pyheap/path.hpp"
#include "pyheap/retained_tree.hpp"

namespace memtide::pyheap {

/// Reads a RetainedTree as the variables that its user knows.
class Variables {
public:
    using Index = RetainedTree::Index;

    Variables(Objects& objects, const Roots& roots, const RetainedTree& tree);

    struct Listed {
        Variable variable;
        Index node = RetainedTree::none;
        Root root;
    };
    /// Largest first, without those of less than `least`. A large object is listed by its attributes.
    std::vector<Listed> list(Bytes least) const;
    Bytes total() const;
    Roles roles() const;

    const RetainedTree& tree() const { return tree_; }
    /// The nodes beneath it that retain enough to matter. For `none`, the variables of all roots.
    std::span<const Index> large_parts_of(Index node) const;
    /// Nothing if an object on the way has been freed meanwhile.
    std::optional<Destination> destination_of(Index node) const;
    /// The same, but on to the attribute in which the items of a container keep most of its bytes, if there is one.
    std::optional<Destination> destination_within_items_of(Index node) const;
    /// The sampled blocks beneath it, by stack.
    std::vector<HolderLink> links_of(Index node) const;

private:
    std::pair<Root, References> route_to(Index node) const;
    bool is_users(const RetainedTree::Node& node) const;
    bool leads_to_users(Index node, int depth) const;
    bool is_own_variable(Index part) const;
    void collect(Index node, double least, int depth, std::vector<std::pair<Index, double>>& sizes) const;
    std::string name_of(const RetainedTree::Name& name) const;
    void note_sharing(std::vector<Listed>& listed, const std::vector<int>& places) const;
    void note_copies(std::vector<Listed>& listed, const std::vector<int>& places) const;

    Objects& objects_;
    const Roots& roots_;
    const RetainedTree& tree_;
    std::map<Index, std::vector<Index>> large_parts_;
};

}  // namespace memtide::pyheap
