#pragma once

#include <atomic>
#include <cstring>
#include <initializer_list>

#include "wire/records.hpp"

namespace memtide::wire {

/// Why the probe sees less than it should in an image.
enum Limitation : std::uint32_t {
    OwnMalloc = 1U << 0U,
    OwnOperatorNew = 1U << 1U,
    PythonHooksReplaced = 1U << 2U,
    GaveUpWaiting = 1U << 3U,
    OwnFilter = 1U << 4U,
    Sanitizer = 1U << 5U,
    /// Its blocks cannot be checked by their headers.
    OtherAllocator = 1U << 6U,
    UnknownArrow = 1U << 7U,
    UnknownTorch = 1U << 8U,
};

/// The memory that one image shares with the recorder. Any thread writes, without a lock; the recorder alone reads.
/// All zeros is an empty ring, and pages are only touched as they are used.
///
/// Positions count bytes, or spilled releases, for ever and are taken modulo the capacity. Everything outside
/// [tail, head) is zero: the reader clears what it has read before it publishes the new tail.
struct Ring {
    static constexpr std::uint64_t capacity = 2U << 20U;
    static constexpr std::uint64_t largest_record = 16U << 10U;
    /// Room to free every sampled block at once, and as many ranges again.
    static constexpr std::uint64_t most_sampled_blocks = 1U << 18U;
    static constexpr std::uint64_t spill_capacity = 2 * most_sampled_blocks;

    static constexpr std::size_t most_watches = 8;

    /// A release that found the ring full. It takes effect when the reader gets to `position`.
    struct Spilled {
        /// Written last, and never 0: the commit word.
        std::uint64_t address;
        std::uint64_t length;
        std::uint64_t position;
    };

    // Written by the probe.
    alignas(64) std::atomic<std::uint64_t> head;
    alignas(64) std::atomic<std::uint64_t> spill_head;
    std::atomic<std::uint64_t> dropped_allocations;
    std::atomic<std::uint64_t> lost_releases;
    std::atomic<std::uint32_t> limitations;

    // Written by the recorder.
    alignas(64) std::atomic<std::uint64_t> tail;
    std::atomic<std::uint64_t> spill_tail;
    std::atomic<std::uint32_t> closed;
    /// Blocks whose next release is wanted with its stack, or 0. The highest byte tells one request from the next.
    alignas(64) std::atomic<std::uint64_t> watches[most_watches];

    alignas(64) std::uint64_t words[capacity / 8];
    Spilled spill[spill_capacity];

    std::uint64_t& word_at(std::uint64_t position) { return words[position % capacity / 8]; }
};

/// Each record starts with one word: its length in bytes, this word included, and then its type once it is complete.
struct RecordWord {
    std::uint32_t length;
    std::uint32_t type;

    static constexpr RecordWord unpack(std::uint64_t word) {
        return {static_cast<std::uint32_t>(word), static_cast<std::uint32_t>(word >> 32U)};
    }
    constexpr std::uint64_t pack() const { return std::uint64_t{type} << 32U | length; }
    constexpr std::uint64_t padded_length() const { return (std::uint64_t{length} + 7) / 8 * 8; }
};

/// A record's variable part.
struct Tail {
    const void* data = nullptr;
    std::size_t size = 0;
};

inline std::uint64_t bytes_in_use(const Ring& ring) {
    const std::uint64_t tail = ring.tail.load(std::memory_order_acquire);
    return ring.head.load(std::memory_order_relaxed) - tail;
}

/// Claims room that does not wrap. Null if the ring is full.
inline std::uint64_t* reserve(Ring& ring, std::uint64_t size) {
    while (true) {
        // Acquire pairs with the reader's release: the room is clear by the time it is seen to be free.
        const std::uint64_t tail = ring.tail.load(std::memory_order_acquire);
        std::uint64_t head = ring.head.load(std::memory_order_relaxed);
        const std::uint64_t before_end = Ring::capacity - head % Ring::capacity;
        const std::uint64_t skipped = size > before_end ? before_end : 0;
        if (head + skipped + size - tail > Ring::capacity) {
            return nullptr;
        }
        // Release: a reader that sees this record also sees the releases that its writer spilled earlier.
        if (!ring.head.compare_exchange_weak(head, head + skipped + size, std::memory_order_acq_rel)) {
            continue;
        }
        if (skipped != 0) {
            const RecordWord padding{static_cast<std::uint32_t>(skipped), std::uint32_t(RecordType::Padding)};
            std::atomic_ref(ring.word_at(head)).store(padding.pack(), std::memory_order_release);
        }
        return &ring.word_at(head + skipped);
    }
}

/// False if the ring is full. The whole must not exceed Ring::largest_record.
template <class Record>
bool write(Ring& ring, const Record& record, Tail first = {}, Tail second = {}) {
    RecordWord word{static_cast<std::uint32_t>(8 + sizeof record + first.size + second.size), 0};
    std::uint64_t* slot = reserve(ring, word.padded_length());
    if (slot == nullptr) {
        return false;
    }
    // The length goes first, so that the reader can step over a record whose writer was killed.
    std::atomic_ref(*slot).store(word.pack(), std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    auto* next = reinterpret_cast<char*>(slot + 1);
    for (const Tail part : {Tail{&record, sizeof record}, first, second}) {
        if (part.size != 0) {
            std::memcpy(next, part.data, part.size);
            next += part.size;
        }
    }
    word.type = static_cast<std::uint32_t>(Record::type);
    std::atomic_ref(*slot).store(word.pack(), std::memory_order_release);
    return true;
}

inline std::uint64_t spilled_count(const Ring& ring) {
    const std::uint64_t tail = ring.spill_tail.load(std::memory_order_acquire);
    return ring.spill_head.load(std::memory_order_relaxed) - tail;
}

/// Keeps a release that the ring had no room for. Ranges get only half the list, so blocks always fit: no block is
/// sampled while the list is in use, and there are never more than Ring::most_sampled_blocks.
inline bool spill(Ring& ring, const Release& release) {
    const std::uint64_t room = release.length == 0 ? Ring::spill_capacity : Ring::most_sampled_blocks;
    std::uint64_t index = 0;
    do {
        const std::uint64_t tail = ring.spill_tail.load(std::memory_order_acquire);
        index = ring.spill_head.load(std::memory_order_relaxed);
        if (index - tail >= room) {
            return false;
        }
    } while (!ring.spill_head.compare_exchange_weak(index, index + 1, std::memory_order_acq_rel));
    Ring::Spilled& entry = ring.spill[index % Ring::spill_capacity];
    entry.length = release.length;
    entry.position = ring.head.load(std::memory_order_relaxed);
    std::atomic_ref(entry.address).store(release.address, std::memory_order_release);
    return true;
}

}  // namespace memtide::wire
