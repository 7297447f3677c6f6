#include "record/census/arrays.hpp"

#include <algorithm>

namespace memtide::record {
namespace {

constexpr std::uint64_t largest_buffer = std::uint64_t{1} << 44U;
/// A view is small if its base is this many times larger, and large enough to matter.
constexpr std::uint64_t view_ratio = 8;
constexpr std::uint64_t smallest_base = 8 * kib;

/// Every node of a graph begins with at least this much that is common to all.
constexpr std::uint64_t node_base_size = 128;

/// The start of PyArrayObject.
struct ArrayFields {
    std::array<Address, 2> head;
    Address data;
    int dimensions;
    Address shape;
    Address strides;
    Address base;
};

struct Extent {
    std::uint64_t elements = 1;
    std::uint64_t bytes = 0;

    Extent(HeapReader& heap, const ArrayFields& array) {
        // With nothing to step over, the size of an element is not seen.
        std::uint64_t element = 16;
        for (int axis = 0; axis < std::min(array.dimensions, 64); ++axis) {
            const std::uint64_t length = heap.word(array.shape + 8 * axis);
            const auto stride = static_cast<std::uint64_t>(
                std::abs(heap.get<std::int64_t>(array.strides + 8 * axis) % std::int64_t{largest_buffer}));
            elements *= length;
            bytes += (length - 1) * stride;
            element = stride > 0 ? std::min(element, stride) : element;
        }
        bytes += element;
        if (elements == 0 || elements > largest_buffer || bytes > largest_buffer) {
            elements = bytes = 0;
        }
    }
};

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
        if (dimensions <= 5 && product > 0 && product < largest_buffer && heap.word(field + 96) == product) {
            elements = std::max(elements, product);
        }
    }
    return elements;
}

}  // namespace

Arrays::Class Arrays::class_of(Address object) {
    const Address table = object % 8 == 0 ? heap_.word(object) : 0;
    if (table % 8 != 0 || !heap_.may_read(table)) {
        return Class::Other;
    }
    const std::string name = heap_.c_string(heap_.word(heap_.word(table - 8) + 8), 120);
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

Address Arrays::find_field(Address object, int words, Class wanted) {
    for (Address field = object + 8; object != 0 && field < object + 8 * words; field += 8) {
        if (class_of(heap_.word(field)) == wanted) {
            return heap_.word(field);
        }
    }
    return 0;
}

Payload Arrays::payload_of(Address object, const Type& type) {
    return type.kind == Kind::Array    ? of_array(object)
           : type.kind == Kind::Tensor ? of_tensor(find_field(object, 5, Class::TensorImpl))
                                       : Payload{};
}

Payload Arrays::of_array(Address array) {
    const auto fields = heap_.get<ArrayFields>(array);
    const Extent own(heap_, fields);
    Payload payload{.elements = own.elements};
    if (fields.base == 0) {
        payload.buffer = {fields.data, fields.data + own.bytes};
    } else if (objects_.is(fields.base, Kind::Array)) {
        const Extent base(heap_, heap_.get<ArrayFields>(fields.base));
        payload.larger_base =
            base.bytes >= smallest_base && base.elements > view_ratio * own.elements ? fields.base : 0;
    }
    return payload;
}

Payload Arrays::of_tensor(Address implementation) {
    Payload payload{.elements = implementation != 0 ? elements_of_tensor(heap_, implementation) : 0};
    if (const Address storage = find_field(implementation, 6, Class::Storage)) {
        // After its two reference counts, in one word or in two, come the data, its owner, a deleter, the device and
        // the size.
        const Address field = storage + (heap_.word(storage + 8) >> 32U != 0 ? 16 : 24);
        const std::uint64_t size = heap_.word(field + 32) < largest_buffer ? heap_.word(field + 32) : 0;
        payload.on_device = heap_.get<std::uint8_t>(field + 24) != 0;
        payload.buffer = {heap_.word(field), heap_.word(field) + size};
        // Which of owner and deleter is first depends on the standard library. An owner that is the data is not read.
        payload.in_shared_memory = std::ranges::any_of(
            std::array{heap_.word(field + 8), heap_.word(field + 16)},
            [&](Address owner) { return owner != payload.buffer.start && class_of(owner) == Class::Mapping; });
        // No element is wider than this, as a rule.
        constexpr std::uint64_t widest = 8;
        const bool small =
            payload.elements > 0 && size >= smallest_base && size > view_ratio * widest / 2 * payload.elements;
        payload.larger_base = small ? payload.buffer.start : 0;
    }
    // It begins with a name, in whose unused buffer old pointers lie.
    const Address meta = find_field(implementation, 6, Class::AutogradMeta);
    const Address node =
        meta != 0 ? find_field(meta + (heap_.word(meta + 8) == meta + 24 ? 32 : 8), 5, Class::Node) : 0;
    // A leaf's accumulator is a node too, but has no inputs.
    payload.graph = node != 0 && !inputs_of(node).empty() ? node : 0;
    return payload;
}

std::vector<Address> Arrays::inputs_of(Address node) {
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

std::uint64_t Arrays::depth_of_graph(Address node) {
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

std::vector<system::AddressRange> Arrays::saved_in_graph(Address node, std::unordered_set<Address>& seen, int& budget) {
    std::vector<system::AddressRange> buffers;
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
        buffers.push_back({next + 8, next + size});
        for (Address field = next + node_base_size; field < next + size; field += 8) {
            if (class_of(heap_.word(field)) == Class::TensorImpl) {
                const Payload saved = of_tensor(heap_.word(field));
                buffers.push_back(saved.on_device ? system::AddressRange{} : saved.buffer);
            }
        }
    }
    return buffers;
}

}  // namespace memtide::record
