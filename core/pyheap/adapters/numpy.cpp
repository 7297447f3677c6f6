#include "pyheap/adapters/numpy.hpp"

#include <algorithm>

namespace memtide::pyheap {
namespace {

/// Of PyArray_Descr.
constexpr int dtype_kind = 24;

/// The start of PyArrayObject.
struct ArrayFields {
    std::array<Address, 2> head;
    Address data;
    int dimensions;
    Address shape;
    Address strides;
    Address base;
    Address dtype;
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
                std::abs(heap.get<std::int64_t>(array.strides + 8 * axis) % std::int64_t{Payload::largest_buffer}));
            elements *= length;
            bytes += (length - 1) * stride;
            element = stride > 0 ? std::min(element, stride) : element;
        }
        bytes += element;
        if (elements == 0 || elements > Payload::largest_buffer || bytes > Payload::largest_buffer) {
            elements = bytes = 0;
        }
    }
};

}  // namespace

Payload payload_of_array(Objects& objects, Address array) {
    const auto fields = objects.heap.get<ArrayFields>(array);
    const Extent own(objects.heap, fields);
    Payload payload{.elements = own.elements};
    if (objects.is(fields.base, Kind::Array)) {
        const Extent base(objects.heap, objects.heap.get<ArrayFields>(fields.base));
        const bool is_small =
            base.bytes >= Payload::smallest_base && base.elements > Payload::view_ratio * own.elements;
        payload.larger_base = is_small ? fields.base : 0;
    } else if (fields.base == 0 || objects.is(fields.base, Kind::Native)) {
        // Such a base, as a capsule is, does not say how large its buffer is.
        payload.buffer = {fields.data, fields.data + own.bytes};
        payload.has_objects = objects.heap.get<char>(fields.dtype + dtype_kind) == 'O';
    }
    return payload;
}

}  // namespace memtide::pyheap
