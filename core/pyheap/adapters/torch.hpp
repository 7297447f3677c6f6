#pragma once

#include <unordered_set>

#include "pyheap/adapters/payload.hpp"

namespace memtide::pyheap {

/// PyTorch has no fixed layout, so its C++ objects are known by the names in their run-time type information, and their
/// fields by what they hold.
class Torch {
public:
    explicit Torch(Objects& objects) : objects_(objects), heap_(objects.heap) {}

    Payload payload_of_object(Address tensor);
    Payload payload_of(Address implementation);

    /// The longest path from a grad_fn to a leaf, or 0.
    std::uint64_t depth_of_graph(Address node);
    /// A graph's nodes and the buffers that they have saved, as far as its nodes are not in `seen`. Each node takes one
    /// from `budget`.
    std::vector<Payload> saved_in_graph(Address node, std::unordered_set<Address>& seen, int& budget);

private:
    enum class Class { Other, TensorImpl, Storage, AutogradMeta, Node, Mapping };

    Class class_of(Address object);
    /// The first of so many words that points to an object of the class.
    Address find_field(Address object, int words, Class wanted);
    std::vector<Address> inputs_of(Address node);

    Objects& objects_;
    HeapReader& heap_;
};

}  // namespace memtide::pyheap
