#include "record/stacks/life_log.hpp"

#include <cmath>
#include <utility>

namespace memtide::record {

void LifeLog::note_alive(ImageId image, Block& block, Time now) {
    if (!block.life_is_stored && now - block.born >= shortest_kept_life(now)) {
        block.life_is_stored = true;
        add(image, block, std::nullopt);
    }
}

void LifeLog::note_death(ImageId image, const Block& block, Time now) {
    // A part that is cut from a mapping counts no block, and leaves the mapping alive.
    if (block.amount.blocks > 0 && now - block.born >= shortest_kept_life(now)) {
        add(image, block, now);
    }
}

void LifeLog::add(ImageId image, const Block& block, std::optional<Time> died) {
    // Under --exact every small block would come, so one is drawn for about this many bytes. The draw depends on the
    // block alone, and so is the same at its death.
    constexpr std::int64_t least_bytes = 32 * kib;
    const auto draw = static_cast<std::int64_t>((block.serial * 0x9E3779B97F4A7C15 >> 32U) % least_bytes);
    const std::int64_t bytes = block.amount.bytes;
    const bool is_drawn = draw < bytes;
    // A block that has turned out to be untouched may have a row to take back.
    if (is_drawn || static_cast<double>(block.size) * block.weight > static_cast<double>(draw)) {
        lives_.push_back({block.maker, static_cast<std::int64_t>(block.serial), image, block.stack, block.born, died,
                          Bytes{std::llround(static_cast<double>(bytes) / block.weight)},
                          Bytes{is_drawn ? std::max(bytes, least_bytes) : 0}});
    }
}

}  // namespace memtide::record
