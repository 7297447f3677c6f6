#include "record/stacks/live_set.hpp"

#include <cmath>
#include <utility>

namespace memtide::record {
namespace {

std::uint64_t end_of(const std::pair<const std::uint64_t, Block>& mapping) {
    return mapping.first + mapping.second.size;
}

}  // namespace

std::optional<Block> LiveSet::take_block(std::uint64_t address) {
    const auto found = blocks_.find(address);
    if (found == blocks_.end()) {
        return std::nullopt;
    }
    const Block block = found->second;
    blocks_.erase(found);
    return block;
}

std::vector<LiveSet::Piece> LiveSet::take_range(std::uint64_t address, std::uint64_t length) {
    const std::uint64_t end = address + std::min(length, ~address);
    auto next = mappings_.upper_bound(address);
    if (next != mappings_.begin() && end_of(*std::prev(next)) > address) {
        --next;
    }
    std::vector<Piece> taken;
    while (next != mappings_.end() && next->first < end) {
        const auto whole = *next;
        next = mappings_.erase(next);
        // A mapping counts as one block for as long as any of it is left; the first part that stays carries the count.
        std::int64_t count = whole.second.amount.blocks;
        const auto resident_before = [&](std::uint64_t border) {
            return std::llround(static_cast<double>(whole.second.amount.bytes) /
                                static_cast<double>(whole.second.size) * static_cast<double>(border - whole.first));
        };
        const auto part = [&](std::uint64_t from, std::uint64_t to) {
            Piece piece{from, whole.second};
            piece.block.amount = {resident_before(to) - resident_before(from), std::exchange(count, 0)};
            piece.block.size = to - from;
            piece.block.life_is_stored = false;
            return piece;
        };
        if (whole.first < address) {
            put(part(whole.first, address));
        }
        if (end_of(whole) > end) {
            put(part(end, end_of(whole)));
        }
        taken.push_back(part(std::max(whole.first, address), std::min(end_of(whole), end)));
    }
    return taken;
}

void LiveSet::put(const Piece& piece) {
    if (is_mapping(piece.block.domain)) {
        mappings_.emplace(piece.address, piece.block);
    } else {
        blocks_.emplace(piece.address, piece.block);
    }
}

Block* LiveSet::find(std::uint64_t address, Domain domain) {
    const auto find_in = [&](auto& blocks) {
        const auto found = blocks.find(address);
        return found == blocks.end() ? nullptr : &found->second;
    };
    return is_mapping(domain) ? find_in(mappings_) : find_in(blocks_);
}

std::optional<LiveSet::Piece> LiveSet::mapping_at(std::uint64_t address) const {
    const auto beyond = mappings_.upper_bound(address);
    if (beyond == mappings_.begin() || end_of(*std::prev(beyond)) <= address) {
        return std::nullopt;
    }
    return Piece{std::prev(beyond)->first, std::prev(beyond)->second};
}

bool LiveSet::overlaps(const Piece& piece) const {
    if (!is_mapping(piece.block.domain)) {
        return blocks_.contains(piece.address);
    }
    const auto beyond = mappings_.lower_bound(piece.address + piece.block.size);
    return beyond != mappings_.begin() && end_of(*std::prev(beyond)) > piece.address;
}

void LiveSet::for_each(const std::function<void(const Piece&)>& visit) const {
    for (const auto& [address, block] : blocks_) {
        visit({address, block});
    }
    for (const auto& [address, block] : mappings_) {
        visit({address, block});
    }
}

void LiveSet::change_each(const std::function<void(Block&)>& change) {
    for (auto& [address, block] : blocks_) {
        change(block);
    }
    for (auto& [address, block] : mappings_) {
        change(block);
    }
}

}  // namespace memtide::record
