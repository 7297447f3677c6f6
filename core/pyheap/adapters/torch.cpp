#include "pyheap/adapters/torch.hpp"

#include <algorithm>

namespace memtide::pyheap {
namespace {

/// Every node of a graph begins with at least this much that is common to all.
constexpr std::uint64_t node_base_size = 128;

/// TensorImpl has its count of dimensions, five sizes, five strides, an offset and then the product of the sizes.
/// A zero and a one at other places look like a scalar, so the largest product counts.
std::uint64_t elements_of_tensor(HeapReader& heap, Address implementation) {
    std::uint64_t elements = 0;
    for (Address field = implementation + 32; field < implementation + 128; field += 8) {
        const std::uint64_t dimensions = heap.word(field);
        std::uint64_t product = 1;
        for (std::uint64_t axis = 0; axis < dimensions && dimensions <= 5; ++axis) {
            product *= heap.word(field + 8 + 8 * axis);
        }
        if (dimensions <= 5 && product > 0 && product < Payload::largest_buffer && heap.word(field + 96) == product) {
            elements = std::max(elements, product);
        }
    }
    return elements;
}

}  // namespace

Torch::Class Torch::class_of(Address object) {
    const std::string& name = objects_.cxx_class_of(object);
    const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
    if (name.starts_with("N5torch8autograd") && has("Meta")) {
        return has("AutogradMeta") || has("DifferentiableViewMeta") ? Class::AutogradMeta : Class::Other;
    }
    if (name.starts_with("N5torch8autograd")) {
        return has("Backward") || has("Node") || has("CopySlices") || has("AccumulateGrad") ? Class::Node
                                                                                            : Class::Other;
    }
    if (name.starts_with("N3c10") || name.starts_with("N2at") || has("THManagedMapAllocator")) {
        return has("TensorImplE")    ? Class::TensorImpl
               : has("StorageImplE") ? Class::Storage
               : has("MapAllocator") ? Class::Mapping
                                     : Class::Other;
    }
    return Class::Other;
}

Address Torch::find_field(Address object, int words, Class wanted) {
    for (Address field = object + 8; object != 0 && field < object + 8 * words; field += 8) {
        if (class_of(heap_.word(field)) == wanted) {
            return heap_.word(field);
        }
    }
    return 0;
}

Payload Torch::payload_of_object(Address tensor) {
    return payload_of(find_field(tensor, 5, Class::TensorImpl));
}

Payload Torch::payload_of(Address implementation) {
    Payload payload{.elements = implementation != 0 ? elements_of_tensor(heap_, implementation) : 0};
    if (const Address storage = find_field(implementation, 6, Class::Storage)) {
        // After its two reference counts, in one word or in two, come the data, its owner, a deleter, the device and
        // the size.
        const Address field = storage + (heap_.word(storage + 8) >> 32U != 0 ? 16 : 24);
        const std::uint64_t size = heap_.word(field + 32) < Payload::largest_buffer ? heap_.word(field + 32) : 0;
        payload.users = std::max(heap_.get<std::uint32_t>(storage + 8), 1U);
        payload.on_device = heap_.get<std::uint8_t>(field + 24) != 0;
        payload.buffer = {heap_.word(field), heap_.word(field) + size};
        // Which of owner and deleter is first depends on the standard library. An owner that is the data is not read.
        payload.in_shared_memory = std::ranges::any_of(
            std::array{heap_.word(field + 8), heap_.word(field + 16)},
            [&](Address owner) { return owner != payload.buffer.start && class_of(owner) == Class::Mapping; });
        // No element is wider than this, as a rule.
        constexpr std::uint64_t widest = 8;
        const bool small = payload.elements > 0 && size >= Payload::smallest_base &&
                           size > Payload::view_ratio * widest / 2 * payload.elements;
        payload.larger_base = small ? payload.buffer.start : 0;
    }
    // It begins with a name, in whose unused buffer old pointers lie.
    const Address meta = find_field(implementation, 6, Class::AutogradMeta);
    const Address gradient = meta + (heap_.word(meta + 8) == meta + 24 ? 40 : 16);
    const Address node = meta != 0 ? find_field(gradient - 8, 5, Class::Node) : 0;
    payload.gradient = meta != 0 ? find_field(gradient - 8, 2, Class::TensorImpl) : 0;
    // A leaf's accumulator is a node too, but has no inputs.
    payload.graph = node != 0 && !inputs_of(node).empty() ? node : 0;
    return payload;
}

std::vector<Address> Torch::inputs_of(Address node) {
    std::vector<Address> inputs;
    // The first vector among its fields is that of its edges.
    for (Address field = node + 16; field < node + node_base_size && inputs.empty(); field += 8) {
        const Address begin = heap_.word(field);
        const Address end = heap_.word(field + 8);
        for (Address edge = begin; edge < end && end - begin < 64 * kib && end <= heap_.word(field + 16); edge += 8) {
            if (class_of(heap_.word(edge)) == Class::Node) {
                inputs.push_back(heap_.word(edge));
            }
        }
    }
    return inputs;
}

std::uint64_t Torch::depth_of_graph(Address node) {
    const std::vector<Address> inputs = inputs_of(node);
    // PyTorch keeps it, after a serial number that can look the same.
    for (std::uint64_t offset = 40; offset >= 16 && !inputs.empty(); offset -= 8) {
        const Address deepest = std::ranges::max(inputs, {}, [&](Address input) { return heap_.word(input + offset); });
        const std::uint64_t depth = heap_.word(node + offset);
        if (depth == heap_.word(deepest + offset) + 1 && depth >> 32U == 0) {
            return depth;
        }
    }
    return 0;
}

std::vector<Payload> Torch::saved_in_graph(Address node, std::unordered_set<Address>& seen, int& budget) {
    std::vector<Payload> buffers;
    std::vector<Address> waiting{node};
    while (!waiting.empty() && budget > 0) {
        const Address next = waiting.back();
        waiting.pop_back();
        const std::vector<Address> inputs = seen.insert(next).second ? inputs_of(next) : std::vector<Address>{};
        if (inputs.empty()) {
            continue;
        }
        --budget;
        waiting.insert(waiting.end(), inputs.begin(), inputs.end());
        // glibc's header says where it ends.
        const std::uint64_t chunk = heap_.word(next - 8) / 16 * 16;
        const std::uint64_t size = chunk > 128 && chunk < 4 * kib ? chunk - 16 : 768;
        // The node's own address is in `seen`.
        buffers.push_back({.buffer = {next + 8, next + size}});
        for (Address field = next + node_base_size; field < next + size; field += 8) {
            if (class_of(heap_.word(field)) == Class::TensorImpl) {
                buffers.push_back(payload_of(heap_.word(field)));
            }
        }
    }
    return buffers;
}

}  // namespace memtide::pyheap
