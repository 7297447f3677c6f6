#pragma once

#include "probe/channel.hpp"
#include "probe/sampled_blocks.hpp"
#include "probe/sampler.hpp"
#include "wire/records.hpp"

// What the hooks report. A release is reported before the real call and an allocation after it, so that the ring
// has them in the right order when another thread gets the same address.

namespace memtide::probe {

/// What stands for the address of an inner heap's block in all the calls below.
inline void* block_in_heap(wire::HeapId heap, const void* block) {
    return reinterpret_cast<void*>(wire::key_in_heap(heap, reinterpret_cast<std::uintptr_t>(block)));
}

/// For a block from malloc, `size` is the request; for the others, what the block or range takes up.
void report_allocation(void* address, std::size_t size, double weight, wire::Source source);

/// Call after a request has failed. It is reported if errno says that memory ran out.
void report_refusal(std::size_t size);

enum class Finality { Final, Provisional };

/// False if the block was not sampled.
bool report_free(const void* block, Finality finality);
void report_unmap(const void* address, std::size_t length, Finality finality);

/// One of these must follow a provisional release: the first makes it final, and the others take it back.
void confirm_release();
void restore_block(const void* block);
void restore_range(const void* address);

inline void report_outcome(void* block, std::size_t size, double weight, wire::Source source) {
    if (block == nullptr) {
        report_refusal(size);
    } else if (weight > 0) {
        report_allocation(block, size, weight, source);
    }
}

/// The slow path of an allocation, for when passes() was false.
template <class Allocate>
[[gnu::noinline]] void* sampled_allocation(std::size_t size, wire::Source source, Allocate allocate) {
    const double weight = take_sample(size);
    if (weight == 0 && sampling_ring() == nullptr) {
        // This ends in a jump, so that a sanitizer finds no frame of the probe's in the block's stack.
        return allocate();
    }
    void* block = allocate();
    report_outcome(block, size, weight, source);
    return block;
}

/// A resize is a free and a new allocation. `resize` reports the latter, and returns null if the block stays as it is.
template <class Resize>
[[gnu::noinline]] void* watched_resize(void* block, bool null_means_freed, Resize resize) {
    const bool was_sampled = may_be_sampled(block) && report_free(block, Finality::Provisional);
    void* resized = resize();
    if (was_sampled) {
        resized != nullptr || null_means_freed ? confirm_release() : restore_block(block);
    }
    return resized;
}

/// The arguments are only there to be passed on, which lets the fast path end in a jump.
template <class Free, class... Arguments>
[[gnu::noinline]] void watched_free(const void* block, Free free, Arguments... arguments) {
    report_free(block, Finality::Final);
    free(arguments...);
}

}  // namespace memtide::probe
