#pragma once

#include "model/variable.hpp"
#include "pyheap/roots.hpp"
#include "pyheap/sampled_block.hpp"

namespace memtide::pyheap {

struct WalkPlan {
    /// Beyond so many objects, only some items of each large container are read.
    std::int64_t objects = 120'000;
    /// Of one container.
    std::size_t most_items = 8192;
    PageFilter pages = PageFilter::Resident;
    /// The modules of libraries are many, and seldom hold much. Without this, only those named by their globals count.
    bool all_libraries = false;
    std::set<Address> libraries;
    /// Only the buffers on GPUs count, and otherwise only the host's memory.
    bool on_gpus = false;
};

/// All that can be reached from a process's variables. Each object and each buffer is in it once, beneath the variable
/// that is nearest to the user's own code.
struct RetainedTree {
    using Index = std::int32_t;
    static constexpr Index none = -1;

    struct Node {
        /// Of a root, its place among the roots.
        Address address = 0;
        Label label;
        /// Null for a root and for a buffer.
        const Type* type = nullptr;
        /// Its own storage, and that of small objects which nothing else refers to.
        double own = 0;
        /// The same for the items of a container that were read.
        double of_items = 0;
        /// With all beneath it, and for all that it stands for.
        double retained = 0;
        Index parent = none;
        /// The variable that it lies beneath, and the first other one that has reached it.
        Index variable = none;
        Index sharer = none;
        /// How many items each one that was read stands for.
        float item_weight = 1;
        /// How many objects it stands for.
        float weight = 1;
        /// The references to it that exist, and that were found.
        std::uint32_t references = 1;
        std::uint32_t found = 1;
        std::optional<Role> role;
        /// As VariableTrait.
        std::uint8_t traits = 0;
        /// It is a part of something that its user thinks of as one value.
        bool is_inside = false;
        /// It lies beneath one item of many.
        bool is_among_many = false;
    };
    struct Name {
        Index root = none;
        Reference reference;
    };
    struct Buffer {
        Index node = none;
        AddressRange range;
    };

    const Node& operator[](Index index) const { return nodes[static_cast<std::size_t>(index)]; }
    Node& operator[](Index index) { return nodes[static_cast<std::size_t>(index)]; }
    Index size() const { return static_cast<Index>(nodes.size()); }
    /// Sets `weight` and `retained`. Call it once, when all nodes are there.
    void compute_retained_sizes();

    std::vector<Root> roots;
    /// Each comes after its parent.
    std::vector<Node> nodes;
    /// What Node::variable and Node::sharer count in.
    std::vector<Name> names;
    std::vector<std::pair<Index, const SampledBlock*>> reached_blocks;
    /// Those of some megabytes that are wholly resident.
    std::vector<Buffer> large_buffers;
    bool has_gpu_tensors = false;
};

}  // namespace memtide::pyheap
