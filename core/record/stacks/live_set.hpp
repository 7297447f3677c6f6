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
    /// Where it is counted. After a fork that is still the parent, so that it is counted once.
    ImageId owner;
    Time born{};
    Amount amount;
    Domain domain = Domain::Heap;
};

/// The blocks and mappings that are live in one address space.
class LiveSet {
public:
    struct Piece {
        std::uint64_t address = 0;
        Block block;
    };

    std::optional<Block> take_block(std::uint64_t address);
    /// Cuts a range out of whatever mappings it overlaps.
    std::vector<Piece> take_range(std::uint64_t address, std::uint64_t length);

    /// The place must be free. A mapping's length is its amount in bytes.
    void put(const Piece& piece);

    void for_each(const std::function<void(std::uint64_t address, Block&)>& visit);

    static bool is_mapping(Domain domain) { return domain == Domain::Mapping || domain == Domain::Shared; }

private:
    boost::unordered_flat_map<std::uint64_t, Block> blocks_;
    std::map<std::uint64_t, Block> mappings_;
};

}  // namespace memtide::record
