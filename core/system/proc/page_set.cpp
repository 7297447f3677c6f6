#include "system/proc/page_set.hpp"

#include <algorithm>
#include <bit>

namespace memtide::system {
namespace {

constexpr std::uint64_t pages_per_word = 64;

std::uint64_t first_page_from(std::uint64_t address) {
    return (address + page_size - 1) / page_size;
}

/// The bits of word `index` that stand for `page` and later ones.
std::uint64_t bits_from(std::uint64_t index, std::uint64_t page) {
    const std::uint64_t skipped = page - std::min(page, index * pages_per_word);
    return skipped >= pages_per_word ? 0 : ~std::uint64_t{0} << skipped;
}

}  // namespace

void PageSet::append(std::uint64_t address) {
    const std::uint64_t page = address / page_size;
    if (words_.empty() || words_.back().index < page / pages_per_word) {
        words_.push_back({page / pages_per_word, 0});
    }
    words_.back().bits |= std::uint64_t{1} << page % pages_per_word;
}

void PageSet::append(AddressRange range) {
    for (std::uint64_t page = first_page_from(range.start); page < first_page_from(range.end); ++page) {
        append(page * page_size);
    }
}

bool PageSet::contains(std::uint64_t address) const {
    const std::uint64_t page = address / page_size;
    const auto word = std::ranges::lower_bound(words_, page / pages_per_word, {}, &Word::index);
    return word != words_.end() && word->index == page / pages_per_word &&
           (word->bits >> page % pages_per_word & 1U) != 0;
}

std::optional<std::uint64_t> PageSet::first_from(std::uint64_t address) const {
    const std::uint64_t page = first_page_from(address);
    for (auto word = std::ranges::lower_bound(words_, page / pages_per_word, {}, &Word::index); word != words_.end();
         ++word) {
        if (const std::uint64_t bits = word->bits & bits_from(word->index, page); bits != 0) {
            return (word->index * pages_per_word + static_cast<std::uint64_t>(std::countr_zero(bits))) * page_size;
        }
    }
    return std::nullopt;
}

Bytes PageSet::size_in(AddressRange range) const {
    const std::uint64_t first = first_page_from(range.start);
    const std::uint64_t beyond = first_page_from(range.end);
    std::int64_t pages = 0;
    for (auto word = std::ranges::lower_bound(words_, first / pages_per_word, {}, &Word::index);
         word != words_.end() && word->index * pages_per_word < beyond; ++word) {
        pages += std::popcount(word->bits & bits_from(word->index, first) & ~bits_from(word->index, beyond));
    }
    return {pages * std::int64_t{page_size}};
}

Bytes PageSet::overlap(AddressRange range) const {
    const std::uint64_t before = range.start % page_size;
    const std::uint64_t after = first_page_from(range.end) * page_size - range.end;
    const std::uint64_t outside = (contains(range.start) ? before : 0) + (contains(range.end) ? after : 0);
    return size_in({range.start - before, range.end}) - Bytes{static_cast<std::int64_t>(outside)};
}

template <class Operation>
PageSet PageSet::combine(const PageSet& left, const PageSet& right, Operation operation) {
    constexpr std::uint64_t exhausted = ~std::uint64_t{0};
    PageSet result;
    auto one = left.words_.begin();
    auto other = right.words_.begin();
    while (one != left.words_.end() || other != right.words_.end()) {
        const std::uint64_t one_index = one != left.words_.end() ? one->index : exhausted;
        const std::uint64_t other_index = other != right.words_.end() ? other->index : exhausted;
        const std::uint64_t index = std::min(one_index, other_index);
        const std::uint64_t bits =
            operation(one_index == index ? (one++)->bits : 0, other_index == index ? (other++)->bits : 0);
        if (bits != 0) {
            result.words_.push_back({index, bits});
        }
    }
    return result;
}

PageSet operator&(const PageSet& left, const PageSet& right) {
    return PageSet::combine(left, right, std::bit_and{});
}

PageSet operator|(const PageSet& left, const PageSet& right) {
    return PageSet::combine(left, right, std::bit_or{});
}

PageSet operator-(const PageSet& left, const PageSet& right) {
    return PageSet::combine(left, right, [](std::uint64_t kept, std::uint64_t taken) { return kept & ~taken; });
}

}  // namespace memtide::system
