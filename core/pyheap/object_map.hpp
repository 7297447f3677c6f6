#pragma once

#include "pyheap/measure.hpp"
#include "pyheap/path.hpp"

namespace memtide::pyheap {

/// Where a walk starts. The user's own roots lead to few objects, and to most leaks.
enum class RootSet { UsersCode, Everything };

/// Each object that one walk from the roots has reached, by the shortest way from the user's code. Of a large container
/// only some items are followed.
class ObjectMap {
public:
    using Index = std::int32_t;
    static constexpr Index none = -1;

    /// Something whose length can grow.
    struct Candidate {
        Index node = none;
        Address address = 0;
        Address type = 0;
        std::uint64_t length = 0;
        /// Hashes of its path, and of that without saying which items it goes through.
        std::uint64_t path = 0;
        std::uint64_t pattern = 0;
        /// How many it stands for, since its like were skipped.
        float weight = 1;
        /// It grows by being replaced, so its address says nothing later.
        bool is_replaced = false;
        /// Its path begins in the user's code, or passes through an object of one of its classes.
        bool is_users = false;
        bool is_depth = false;
        bool has_only_keys = false;
    };

    ObjectMap() = default;
    ObjectMap(Objects& objects, const Roots& roots, RootSet root_set);

    std::size_t size() const { return nodes_.size(); }
    /// The nearest first.
    const std::vector<Candidate>& candidates() const { return candidates_; }
    Path path_to(Index node) const;
    enum class Place { Unknown, Beneath, Elsewhere };
    /// Whether the walk has reached it by way of one of the `nodes`, which are in order.
    Place place_of(Address object, std::span<const Index> nodes) const;

private:
    /// The label is kept in its parts, which saves a quarter. A map stays for as long as its process grows.
    struct Node {
        /// Of a root, its place among the roots.
        Address address = 0;
        std::uint64_t label_value = 0;
        Index parent = none;
        Label::Form label_form = Label::Form::Same;
    };
    class Walk;

    const Node& node_at(Index index) const { return nodes_[static_cast<std::size_t>(index)]; }

    std::vector<Root> roots_;
    std::vector<Node> nodes_;
    /// All nodes but the roots.
    std::vector<Index> by_address_;
    std::vector<Candidate> candidates_;
};

}  // namespace memtide::pyheap
