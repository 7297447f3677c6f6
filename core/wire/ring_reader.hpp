#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "wire/ring.hpp"

namespace memtide::wire {

/// A private copy of one record, so that the target cannot change it after it has been checked.
class Record {
public:
    RecordType type() const { return type_; }

    /// Empty if the record is too short.
    template <class Fixed>
    std::optional<Fixed> as() const {
        if (body().size() < sizeof(Fixed)) {
            return std::nullopt;
        }
        Fixed fixed;
        std::memcpy(&fixed, bytes_.data(), sizeof fixed);
        return fixed;
    }

    /// What follows the fixed part, which as() has found.
    template <class Fixed>
    std::string_view tail() const {
        return body().substr(sizeof(Fixed));
    }

    /// 0 for records that describe code and have no time.
    std::uint64_t time() const;

private:
    friend class RingReader;

    std::string_view body() const { return {bytes_.data(), length_}; }
    void assign(RecordType type, const void* body, std::size_t length);

    RecordType type_ = RecordType::Padding;
    std::vector<char> bytes_;
    std::size_t length_ = 0;
};

/// Reads a ring that may hold anything: it never leaves the ring's bounds, and stops for good at the first nonsense.
class RingReader {
public:
    explicit RingReader(Ring& ring) : ring_(&ring) {}

    /// Fixes how far this round reads, so that a busy writer cannot keep the reader to itself. Once the writers are
    /// dead, records that they left half-written are skipped rather than waited for.
    void begin_round(bool writers_dead);
    /// The next record of this round, if there is one. It stays current until pop().
    const Record* peek();
    void pop() { loaded_ = false; }
    /// Gives the room back to the writers.
    void end_round();

    bool corrupt() const { return corrupt_; }
    std::uint64_t bytes_read() const { return position_; }

private:
    enum class Step { Loaded, Blocked, Nothing };

    Step load_spilled();
    bool load_next();
    void advance(std::uint64_t length);

    Ring* ring_;
    std::uint64_t position_ = 0;
    std::uint64_t limit_ = 0;
    std::uint64_t spill_position_ = 0;
    std::uint64_t spill_limit_ = 0;
    bool writers_dead_ = false;
    bool corrupt_ = false;
    bool loaded_ = false;
    Record current_;
};

}  // namespace memtide::wire
