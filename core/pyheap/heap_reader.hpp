#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstring>
#include <memory>

#include "pyheap/memory.hpp"

namespace memtide::pyheap {

/// Reads memory a page at a time, for one pass. What cannot be read is zeros, and two pages are seldom of the same
/// moment. It keeps to private memory and to modules: reading a mapped file or device would change the process.
class HeapReader {
public:
    explicit HeapReader(const Memory& memory);

    const Memory& memory() const { return memory_; }
    bool may_read(Address address) const { return region_at(address) != nullptr; }
    /// In the file of a program or a library, where code, constants and virtual tables are.
    bool is_in_module(Address address) const;
    /// In memory that an allocator may have handed out.
    bool is_in_heap(Address address) const;
    /// Also reads where nothing was mapped when it was made, so that it can be used for longer than one pass. That is
    /// only for pointers that the interpreter has, and never for guesses.
    void admit_new_mappings();
    /// What is read from here on is read anew.
    void forget() {
        pages_.clear();
        latest_ = {};
    }

    template <class Value>
    Value get(Address address) {
        Value value{};
        if (address % system::page_size + sizeof value <= system::page_size) [[likely]] {
            std::memcpy(&value, page_at(address) + address % system::page_size, sizeof value);
        } else {
            copy(address, reinterpret_cast<char*>(&value), sizeof value);
        }
        return value;
    }
    Address word(Address address) { return get<Address>(address); }
    std::string bytes(Address address, std::size_t length);
    std::string c_string(Address address, std::size_t longest);

private:
    struct Region {
        AddressRange range;
        bool is_module = false;
        bool is_stack = false;
    };

    const Region* region_at(Address address) const;
    const char* page_at(Address address);
    void copy(Address address, char* target, std::size_t length);

    const Memory& memory_;
    std::vector<Region> regions_;
    std::vector<AddressRange> gaps_;
    std::pair<Address, const char*> latest_{};
    boost::unordered_flat_map<Address, std::unique_ptr<Page>> pages_;
};

}  // namespace memtide::pyheap
