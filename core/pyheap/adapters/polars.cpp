#include "pyheap/adapters/polars.hpp"

#include <algorithm>

#include "pyheap/adapters/payload.hpp"

namespace memtide::pyheap {
namespace {

// NOLINTBEGIN(misc-no-recursion): nested types are nested arrays, to a bounded depth.
class RustStructs {
public:
    RustStructs(HeapReader& heap, std::int64_t& budget) : heap_(heap), budget_(budget) {}

    void scan(AddressRange fields, int depth) {
        constexpr int deepest = 12;
        if (depth > deepest || --budget_ < 0) {
            return;
        }
        for (Address field = fields.start; field + 16 <= fields.end; field += 8) {
            if (const auto boxed = trait_object_at(field)) {
                scan(*boxed, depth + 1);
            } else if (const auto data = buffer_at(field)) {
                add_buffer(*data);
            } else if (field > fields.start) {
                for (const AddressRange& element : vector_at(field, depth)) {
                    scan(element, depth + 1);
                }
            }
        }
    }

    std::vector<AddressRange> buffers;

private:
    /// A pointer and its virtual table, which has a destructor, a size and an alignment.
    std::optional<AddressRange> trait_object_at(Address field) {
        const Address data = heap_.word(field);
        const Address table = heap_.word(field + 8);
        if (data % 8 != 0 || table % 8 != 0 || !heap_.is_in_heap(data) || !heap_.is_in_module(table)) {
            return std::nullopt;
        }
        const std::uint64_t size = heap_.word(table + 8);
        // An Arc puts two counts before its value, of which the weak one is 1.
        const std::uint64_t counts = heap_.word(data) >> 24U == 0 && heap_.word(data + 8) == 1 ? 16 : 0;
        return size >= 24 && size <= 512 && heap_.word(table + 16) == 8 && heap_.is_in_module(heap_.word(table))
                   ? std::optional(AddressRange{data + counts, data + counts + size})
                   : std::nullopt;
    }

    /// A pointer to shared storage, and one into the bytes whose start and length that storage states.
    std::optional<AddressRange> buffer_at(Address field) {
        const Address storage = heap_.word(field);
        const Address inside = heap_.word(field + 8);
        for (Address part = storage; storage % 8 == 0 && part < storage + 48 && heap_.is_in_heap(storage); part += 8) {
            const Address start = heap_.word(part);
            const std::uint64_t length = heap_.word(part + 8);
            if (start >> 32U != 0 && length < Payload::largest_buffer && inside >= start && inside - start < length) {
                return AddressRange{start, start + length};
            }
        }
        return std::nullopt;
    }

    /// A column of text has a buffer of buffers.
    void add_buffer(AddressRange data) {
        constexpr std::uint64_t buffer_size = 24;
        buffers.push_back(data);
        for (Address element = data.start; data.length() % buffer_size == 0 && element < data.end;
             element += buffer_size) {
            const auto inner = --budget_ >= 0 ? buffer_at(element) : std::nullopt;
            if (!inner) {
                break;
            }
            buffers.push_back(*inner);
        }
    }

    bool leads_to_a_buffer(AddressRange fields, int depth) {
        std::int64_t few = 4;
        RustStructs trial(heap_, few);
        trial.scan(fields, depth + 4);
        return !trial.buffers.empty();
    }

    /// The trait objects of a Vec, whose pointer has the capacity before it and the length after it. The unused bytes
    /// of an enum hold old pointers, so only those count that lie at one place in each element.
    std::vector<AddressRange> vector_at(Address field, int depth) {
        constexpr std::uint64_t longest = 1U << 20U;
        constexpr std::uint64_t widest = 256;
        const std::uint64_t capacity = heap_.word(field - 8);
        const std::uint64_t length = heap_.word(field + 8);
        Address first = heap_.word(field);
        if (length == 0 || length > capacity || capacity > longest || first % 8 != 0 || !heap_.is_in_heap(first)) {
            return {};
        }
        first += trait_object_at(first) ? 0 : 8;
        const auto fit_of = [&](std::uint64_t stride) {
            std::uint64_t count = 0;
            for (std::uint64_t index = 1; index < std::min<std::uint64_t>(length, 8); ++index) {
                const auto element = trait_object_at(first + index * stride);
                count += !element ? 0 : leads_to_a_buffer(*element, depth) ? 3 : 1;
            }
            return count;
        };
        std::uint64_t stride = 16;
        for (std::uint64_t other = 24, most = fit_of(stride); other <= widest; other += 8) {
            if (const std::uint64_t count = fit_of(other); count > most) {
                most = count;
                stride = other;
            }
        }
        std::vector<AddressRange> elements;
        for (std::uint64_t index = 0; index < length && std::cmp_less(index, budget_); ++index) {
            if (const auto element = trait_object_at(first + index * stride)) {
                elements.push_back(*element);
            }
        }
        return elements;
    }

    HeapReader& heap_;
    std::int64_t& budget_;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

bool is_of_polars(const Type& type) {
    return type.name == "PyDataFrame" || type.name == "PySeries";
}

std::vector<AddressRange> polars_buffers_of(HeapReader& heap, Address object, const Type& type, std::int64_t& budget) {
    RustStructs structs(heap, budget);
    structs.scan({object + 16, object + type.native_size}, 0);
    return std::move(structs.buffers);
}

}  // namespace memtide::pyheap
