#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/units.hpp"

namespace memtide::system {

constexpr std::uint64_t page_size = 4096;

/// `end` is not part of it.
struct AddressRange {
    std::uint64_t start = 0;
    std::uint64_t end = 0;

    constexpr std::uint64_t length() const { return end - start; }
    bool operator==(const AddressRange&) const = default;
};

/// Pages of one address space, at two bits each where they are dense. A page lies in a range if its first byte does.
class PageSet {
public:
    /// The address must lie beyond all pages so far.
    void append(std::uint64_t address);
    void append(AddressRange range);

    bool contains(std::uint64_t address) const;
    /// The address of the first page that starts at or after `address`.
    std::optional<std::uint64_t> first_from(std::uint64_t address) const;

    Bytes size() const { return size_in({0, ~std::uint64_t{0} - page_size}); }
    Bytes size_in(AddressRange range) const;
    /// To the byte: how much of the range lies on these pages.
    Bytes overlap(AddressRange range) const;

    friend PageSet operator&(const PageSet& left, const PageSet& right);
    friend PageSet operator|(const PageSet& left, const PageSet& right);
    friend PageSet operator-(const PageSet& left, const PageSet& right);
    bool operator==(const PageSet&) const = default;

private:
    /// 64 neighbouring pages, of which at least one is in the set.
    struct Word {
        std::uint64_t index;
        std::uint64_t bits;

        bool operator==(const Word&) const = default;
    };

    template <class Operation>
    static PageSet combine(const PageSet& left, const PageSet& right, Operation operation);

    std::vector<Word> words_;
};

}  // namespace memtide::system
