#include "pyheap/adapters/arrow.hpp"

#include "pyheap/adapters/payload.hpp"

namespace memtide::pyheap {

std::optional<AddressRange> arrow_data_of(Objects& objects, Address block) {
    struct Buffer {
        Address virtual_table;
        std::uint8_t is_mutable;
        std::uint8_t is_cpu;
        Address data;
        std::uint64_t size;
        std::uint64_t capacity;
    };
    // make_shared puts the object after its counts.
    for (const Address object : {block, block + 16}) {
        const std::string& name = objects.cxx_class_of(object);
        if (name.find("N5arrow") > 1 || !(name.ends_with("BufferE") || name.ends_with("RegionE"))) {
            continue;
        }
        const auto buffer = objects.heap.get<Buffer>(object);
        if (buffer.is_cpu == 1 && buffer.size <= buffer.capacity && buffer.capacity < Payload::largest_buffer) {
            return AddressRange{buffer.data, buffer.data + buffer.capacity};
        }
    }
    return std::nullopt;
}

}  // namespace memtide::pyheap
