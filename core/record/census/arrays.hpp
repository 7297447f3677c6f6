#pragma once

#include <unordered_set>

#include "record/census/objects.hpp"

namespace memtide::record {

/// What an array or a tensor keeps outside Python's heap.
struct Payload {
    /// The whole buffer, of which a view may show only a part. Empty for an array that has a base.
    system::AddressRange buffer;
    std::uint64_t elements = 0;
    /// The buffer is on a GPU, so its address says nothing about the process's own memory.
    bool on_device = false;
    /// Something that is far larger than what the view shows: its base array, or its buffer.
    Address larger_base = 0;
    bool in_shared_memory = false;
    /// A tensor's grad_fn.
    Address graph = 0;
};

/// Reads NumPy's arrays by their fixed layout. PyTorch has none, so its C++ objects are known by the names in their
/// run-time type information, and their fields by what they hold.
class Arrays {
public:
    explicit Arrays(Objects& objects) : objects_(objects), heap_(objects.heap) {}

    Payload payload_of(Address object, const Type& type);

    /// The longest path from a grad_fn to a leaf, or 0.
    std::uint64_t depth_of_graph(Address node);
    /// A graph's nodes and the buffers that they have saved, as far as its nodes are not in `seen`. Each node takes one
    /// from `budget`.
    std::vector<system::AddressRange> saved_in_graph(Address node, std::unordered_set<Address>& seen, int& budget);

private:
    enum class Class { Other, TensorImpl, Storage, AutogradMeta, Node, Mapping };

    Class class_of(Address object);
    /// The first of so many words that points to an object of the class.
    Address find_field(Address object, int words, Class wanted);
    Payload of_array(Address array);
    Payload of_tensor(Address implementation);
    std::vector<Address> inputs_of(Address node);

    Objects& objects_;
    HeapReader& heap_;
};

}  // namespace memtide::record
