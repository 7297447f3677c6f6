#pragma once

#include <elfutils/libdw.h>

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "model/stack.hpp"

namespace memtide::record {

/// Finds which of many address ranges holds an address.
template <class Value>
class RangeIndex {
public:
    void add(std::uint64_t start, std::uint64_t end, Value value) { entries_.push_back({start, end, value}); }

    /// Call after the last add(). Of ranges that start together, the one added last wins.
    void sort() { std::ranges::stable_sort(entries_, {}, &Entry::start); }

    const Value* find(std::uint64_t address) const {
        const auto after = std::ranges::upper_bound(entries_, address, {}, &Entry::start);
        return after != entries_.begin() && address < std::prev(after)->end ? &std::prev(after)->value : nullptr;
    }

private:
    struct Entry {
        std::uint64_t start;
        std::uint64_t end;
        Value value;
    };
    std::vector<Entry> entries_;
};

/// Lines and inlined calls from DWARF. It keeps its own indexes: libdw needs .debug_aranges, which Clang leaves out,
/// and walks a whole unit for each address.
class DebugInfo {
public:
    /// `dwarf` must outlive this.
    explicit DebugInfo(Dwarf* dwarf);

    /// Function, file and line, from the innermost inlined call out to the real function. Empty if nothing is known.
    std::vector<Frame> frames_at(std::uint64_t address);

private:
    const RangeIndex<Dwarf_Die>& functions_of(Dwarf_Die unit);

    RangeIndex<Dwarf_Die> units_;
    std::unordered_map<Dwarf_Off, RangeIndex<Dwarf_Die>> functions_;
};

}  // namespace memtide::record
