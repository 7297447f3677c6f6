#include "wire/ring_reader.hpp"

namespace memtide::wire {

std::uint64_t Record::time() const {
    switch (type_) {
        case RecordType::Allocation:
        case RecordType::Release:
        case RecordType::ResizeEnd:
        case RecordType::Fork:
        case RecordType::Start:
        case RecordType::Pool:
        case RecordType::SharedFile:
        case RecordType::HeapName:
        case RecordType::WatchedRelease:
        case RecordType::Refusal:
        case RecordType::GpuEvent:
        case RecordType::VisibleGpus:
            // All of these start with their time.
            return as<std::uint64_t>().value_or(0);
        default:
            return 0;
    }
}

void Record::assign(RecordType type, const void* body, std::size_t length) {
    if (bytes_.size() <= length) {
        bytes_.resize(length + 1);
    }
    std::memcpy(bytes_.data(), body, length);
    type_ = type;
    length_ = length;
}

void RingReader::begin_round(bool writers_dead) {
    writers_dead_ = writers_dead;
    // In this order, every release spilled before a record of this round belongs to this round too.
    limit_ = ring_->head.load(std::memory_order_acquire);
    spill_limit_ = ring_->spill_head.load(std::memory_order_acquire);
    corrupt_ = corrupt_ || limit_ - position_ > Ring::capacity || limit_ % 8 != 0 ||
               spill_limit_ - spill_position_ > Ring::spill_capacity;
}

const Record* RingReader::peek() {
    loaded_ = loaded_ || load_next();
    return loaded_ ? &current_ : nullptr;
}

void RingReader::end_round() {
    ring_->tail.store(position_, std::memory_order_release);
    ring_->spill_tail.store(spill_position_, std::memory_order_release);
}

RingReader::Step RingReader::load_spilled() {
    for (; spill_position_ != spill_limit_; ++spill_position_) {
        Ring::Spilled& entry = ring_->spill[spill_position_ % Ring::spill_capacity];
        const std::uint64_t address = std::atomic_ref(entry.address).load(std::memory_order_acquire);
        if (address == 0 && writers_dead_) {
            continue;
        }
        if (address == 0) {
            return Step::Blocked;
        }
        if (entry.position > position_) {
            return Step::Nothing;
        }
        const Release release{.address = address, .length = entry.length};
        current_.assign(Release::type, &release, sizeof release);
        entry = {};
        ++spill_position_;
        return Step::Loaded;
    }
    return Step::Nothing;
}

bool RingReader::load_next() {
    while (!corrupt_) {
        if (const Step step = load_spilled(); step != Step::Nothing) {
            return step == Step::Loaded;
        }
        if (position_ == limit_) {
            return false;
        }
        std::uint64_t& slot = ring_->word_at(position_);
        const auto word = RecordWord::unpack(std::atomic_ref(slot).load(std::memory_order_acquire));
        if (word.type == 0 && !writers_dead_) {
            return false;
        }
        // A writer killed before its first store has left only zeros.
        const std::uint64_t length = word.pack() == 0 ? 8 : word.padded_length();
        corrupt_ = (word.pack() != 0 && word.length < 8) || length > Ring::largest_record ||
                   length > limit_ - position_ || length > Ring::capacity - position_ % Ring::capacity ||
                   word.type > static_cast<std::uint32_t>(last_record_type);
        if (corrupt_) {
            break;
        }
        const bool carries_data = word.type > static_cast<std::uint32_t>(RecordType::Padding);
        if (carries_data) {
            current_.assign(static_cast<RecordType>(word.type), &slot + 1, word.length - 8);
        }
        advance(length);
        if (carries_data) {
            return true;
        }
    }
    return false;
}

void RingReader::advance(std::uint64_t length) {
    constexpr std::uint64_t publish_every = Ring::capacity / 8;
    std::memset(&ring_->word_at(position_), 0, length);
    position_ += length;
    // The records lie in another core's cache.
    __builtin_prefetch(&ring_->word_at(position_ + 512), 1);
    if (position_ % publish_every < length) {
        ring_->tail.store(position_, std::memory_order_release);
    }
}

}  // namespace memtide::wire
