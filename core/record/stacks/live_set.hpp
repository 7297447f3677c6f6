#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <map>
#include <optional>

#include "model/snapshot.hpp"
#include "model/stack.hpp"

namespace memtide::record {

/// A sampled block, or what is left of a mapping.
struct Block {
    StackId stack;
    ImageId maker;
    /// Counts up through the whole recording, with each block and each fork.
    std::uint64_t serial = 0;
    /// The serial number at which its maker freed it. It lives on only in children that were forked by then.
    std::uint64_t freed_by_maker_at = ~std::uint64_t{0};
    Time born{};
    /// Its bytes are what was last seen to be resident, times the weight.
    Amount amount;
    std::uint64_t size = 0;
    float weight = 1;
    Domain domain = Domain::Heap;
    /// The number of the Span that it counts for, or 0.
    std::uint32_t span = 0;
    /// No survey has seen how much of it is resident, so it counts in full.
    bool unmeasured = false;
    /// The capture has its life as it stands.
    bool life_is_stored = false;
};

/// The blocks and mappings that are live in one address space.
class LiveSet {
public:
    struct Piece {
        /// With the heap, as wire::key_in_heap adds it.
        std::uint64_t address = 0;
        Block block;
    };

    std::optional<Block> take_block(std::uint64_t address);
    /// Cuts a range out of whatever mappings it overlaps.
    std::vector<Piece> take_range(std::uint64_t address, std::uint64_t length);

    /// The place must be free.
    void put(const Piece& piece);

    /// The block or mapping that starts there, or null.
    Block* find(std::uint64_t address, Domain domain);
    /// The mapping that the address lies in.
    std::optional<Piece> mapping_at(std::uint64_t address) const;
    bool overlaps(const Piece& piece) const;
    void for_each(const std::function<void(const Piece&)>& visit) const;
    void change_each(const std::function<void(Block&)>& change);

    static bool is_mapping(Domain domain) { return domain == Domain::Mapping || domain == Domain::Shared; }

private:
    boost::unordered_flat_map<std::uint64_t, Block> blocks_;
    std::map<std::uint64_t, Block> mappings_;
};

}  // namespace memtide::record
