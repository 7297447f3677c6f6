#pragma once

#include "record/census/arrays.hpp"
#include "record/census/roots.hpp"

namespace memtide::record {

/// The way from a root to an object.
struct Path {
    struct Step {
        Label label;
        /// It picks one of many items, which are likely to be alike.
        bool among_many = false;
    };

    Root root;
    std::vector<Step> steps;
};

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
        /// Hashes of its path, and of that without the steps among many.
        std::uint64_t path = 0;
        std::uint64_t pattern = 0;
        /// How many it stands for, since its like were skipped.
        float weight = 1;
        bool is_near = false;
        /// It grows by being replaced, so its address says nothing later.
        bool is_replaced = false;
    };

    ObjectMap(Objects& objects, Arrays& arrays, const Roots& roots);

    std::size_t size() const { return nodes_.size(); }
    /// The nearest first.
    const std::vector<Candidate>& candidates() const { return candidates_; }
    Path path_to(Index node) const;
    Index parent_of(Index node) const { return nodes_[static_cast<std::size_t>(node)].parent; }
    /// The walk has reached it, and not by way of `node`.
    bool lies_outside(Address object, Index node) const;

private:
    struct Node {
        /// Of a root, its place among the roots.
        Address address = 0;
        Path::Step step;
        Index parent = none;
    };
    class Walk;

    std::vector<Root> roots_;
    std::vector<Node> nodes_;
    std::vector<std::pair<Address, Index>> by_address_;
    std::vector<Candidate> candidates_;
};

/// Items of a container, elements of an array or text, or the depth of a tensor's graph. Nothing for anything else.
std::optional<std::uint64_t> measure(Objects& objects, Arrays& arrays, Address object, const Type& type);

struct Destination {
    Address object = 0;
    /// As the user would write it. Steps among many are written [*] on request.
    std::string expression;
};
/// Goes the way again, as things are now. Nothing if it is broken.
std::optional<Destination> follow(Objects& objects, const Roots& roots, const Path& path, bool with_wildcards);

}  // namespace memtide::record
