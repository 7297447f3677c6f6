#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstring>
#include <memory>

#include "system/page_set.hpp"
#include "system/remote_memory.hpp"

namespace memtide::record {

using Address = std::uint64_t;

/// Reads a running process a page at a time, for one look. What cannot be read is zeros, and two pages are seldom of
/// the same moment. It keeps to private memory and to modules: reading a mapped file or device would change the
/// process.
class HeapReader {
public:
    HeapReader(const system::RemoteMemory& memory, Pid pid);

    bool may_read(Address address) const;
    /// What is read from here on is read anew.
    void forget() { pages_.clear(); }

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
    using Page = std::array<char, system::page_size>;

    const char* page_at(Address address);
    void copy(Address address, char* target, std::size_t length);

    const system::RemoteMemory& memory_;
    std::vector<system::AddressRange> readable_;
    boost::unordered_flat_map<Address, std::unique_ptr<Page>> pages_;
};

}  // namespace memtide::record
