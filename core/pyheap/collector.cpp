#include "pyheap/collector.hpp"

#include <algorithm>

namespace memtide::pyheap {
namespace {

using namespace cpython;

constexpr std::size_t most_of_a_generation = 2000;

enum class End { Oldest, Newest };

struct Stretch {
    std::vector<Address> headers;
    /// It ends where the links did not agree in both directions.
    bool is_torn = false;
};

Stretch read_from(End end, Address head, HeapReader& heap, std::size_t most) {
    const auto link = [&](Address header, bool backwards) {
        return heap.word(backwards ? header + collector_previous : header) & ~Address{3};
    };
    const bool backwards = end == End::Newest;
    Stretch stretch;
    for (Address header = head; stretch.headers.size() < most;) {
        const Address next = link(header, backwards);
        stretch.is_torn = next == 0 || link(next, !backwards) != header;
        if (stretch.is_torn || next == head) {
            break;
        }
        stretch.headers.push_back(header = next);
    }
    return stretch;
}

std::vector<Address> newest_headers(Address head, HeapReader& heap) {
    constexpr int attempts = 8;
    constexpr std::size_t longest_way_round = 50'000;
    for (int attempt = 0; attempt < attempts; ++attempt) {
        if (Stretch stretch = read_from(End::Newest, head, heap, most_of_a_generation); !stretch.is_torn) {
            return std::move(stretch.headers);
        }
        heap.forget();
    }
    // In a job that never rests the newest objects are gone before they can be read, but the older ones stay.
    std::vector<Address> headers = read_from(End::Oldest, head, heap, longest_way_round).headers;
    std::ranges::reverse(headers);
    headers.resize(std::min(headers.size(), most_of_a_generation));
    return headers;
}

}  // namespace

bool is_collector_off(Objects& objects, const Interpreter& interpreter) {
    // A threshold of 0 turns it off too.
    return objects.heap.get<int>(interpreter.generations + objects.heap_layout.collector_enabled) == 0 ||
           objects.heap.get<int>(interpreter.generations + generation_threshold) == 0;
}

std::vector<GarbageCandidate> newest_of_generations(HeapReader& heap, const Interpreter& interpreter) {
    std::vector<GarbageCandidate> newest;
    for (const int generation : {2, 1, 0}) {
        const Address head = interpreter.generations + generation * generation_size;
        const std::vector<Address> headers = newest_headers(head, heap);
        // Only the youngest counts its objects. They are many where the collector is off or comes seldom.
        const bool is_part = generation == 0 && headers.size() == most_of_a_generation;
        const float weight =
            is_part ? std::max(1.0F, static_cast<float>(heap.get<int>(head + generation_count)) / most_of_a_generation)
                    : 1;
        for (const Address header : headers) {
            newest.push_back({header + collector_header, weight});
        }
    }
    return newest;
}

}  // namespace memtide::pyheap
