#include "store/track_codec.hpp"

#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

namespace memtide::store {
namespace {

enum Packing : std::uint8_t { Plain = 0, Zstd = 1 };

constexpr std::size_t smallest_worth_packing = 512;
constexpr std::size_t largest_unpacked = 64 * mib;
constexpr std::array columns{&Amount::bytes, &Amount::blocks, &Amount::variance};

void put_varint(Blob& out, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) {
        out.push_back(static_cast<std::uint8_t>(value | 0x80U));
    }
    out.push_back(static_cast<std::uint8_t>(value));
}

class VarintReader {
public:
    explicit VarintReader(BlobView data) : next_(data.data()), end_(data.data() + data.size()) {}

    /// Lengths vary at random, so a branch for each byte would mostly be mispredicted.
    [[gnu::always_inline]] std::uint64_t take() {
        static_assert(std::endian::native == std::endian::little);
        std::uint64_t word = ~std::uint64_t{};
        if (end_ - next_ >= 8) {
            std::memcpy(&word, next_, sizeof word);
        }
        const std::uint64_t last_bytes = ~word & 0x8080808080808080;
        if (last_bytes == 0) [[unlikely]] {
            return take_bytewise();
        }
        next_ += std::countr_zero(last_bytes) / 8 + 1;
        word &= (last_bytes ^ (last_bytes - 1)) & 0x7F7F7F7F7F7F7F7F;
        word = (word & 0x007F007F007F007F) | (word & 0x7F007F007F007F00) >> 1U;
        word = (word & 0x00003FFF00003FFF) | (word & 0x3FFF00003FFF0000) >> 2U;
        return (word & 0x000000000FFFFFFF) | (word & 0x0FFFFFFF00000000) >> 4U;
    }

    /// Most stack ids follow the one before, and a whole column can be zero.
    [[gnu::always_inline]] std::uint64_t take_likely_small() {
        return next_ != end_ && *next_ < 0x80 ? *next_++ : take();
    }

    bool has_failed() const { return failed_; }
    bool consumed_exactly() const { return !failed_ && next_ == end_; }

private:
    std::uint64_t take_bytewise() {
        std::uint64_t value = 0;
        for (unsigned shift = 0; next_ != end_ && shift < 64; shift += 7) {
            const std::uint8_t byte = *next_++;
            value |= std::uint64_t{byte & 0x7FU} << shift;
            if (byte < 0x80) {
                return value;
            }
        }
        failed_ = true;
        return 0;
    }

    const std::uint8_t* next_;
    const std::uint8_t* end_;
    bool failed_ = false;
};

bool decode_plain(BlobView data, std::vector<TrackEntry>& entries, Columns wanted) {
    VarintReader reader(data);
    const std::uint64_t count = reader.take();
    if (count > data.size() / (columns.size() + 1)) {
        return false;
    }
    entries.resize(entries.size() + count);
    const auto added = std::span(entries).last(count);
    std::uint64_t stack = 0;
    for (TrackEntry& entry : added) {
        stack += reader.take_likely_small();
        if (stack > std::numeric_limits<std::int32_t>::max()) {
            return false;
        }
        entry.stack.value = static_cast<std::int32_t>(stack);
    }
    for (const auto column : columns) {
        for (TrackEntry& entry : added) {
            const std::uint64_t zigzag = column == &Amount::variance ? reader.take_likely_small() : reader.take();
            entry.amount.*column = static_cast<std::int64_t>((zigzag >> 1U) ^ (0 - (zigzag & 1U)));
        }
        if (wanted == Columns::OnlyBytes) {
            static_assert(columns.front() == &Amount::bytes);
            return !reader.has_failed();
        }
    }
    return reader.consumed_exactly();
}

/// Quicker than sorting where most stacks occur.
void normalise_dense(std::vector<TrackEntry>& entries, std::size_t highest_stack) {
    std::vector<Amount> sums(highest_stack + 1);
    for (const TrackEntry& entry : entries) {
        sums[static_cast<std::size_t>(entry.stack.value)] += entry.amount;
    }
    entries.clear();
    for (std::size_t stack = 0; stack < sums.size(); ++stack) {
        if (sums[stack] != Amount{}) {
            entries.push_back({{static_cast<std::int32_t>(stack)}, sums[stack]});
        }
    }
}

}  // namespace

void normalise(std::vector<TrackEntry>& entries) {
    const auto highest =
        entries.empty() ? 0 : static_cast<std::size_t>(std::ranges::max(entries, {}, &TrackEntry::stack).stack.value);
    if (entries.size() > highest / 8) {
        return normalise_dense(entries, highest);
    }
    std::ranges::sort(entries, {}, &TrackEntry::stack);
    auto kept = entries.begin();
    for (auto next = entries.begin(); next != entries.end();) {
        TrackEntry sum{.stack = next->stack};
        for (; next != entries.end() && next->stack == sum.stack; ++next) {
            sum.amount += next->amount;
        }
        if (sum.amount != Amount{}) {
            *kept++ = sum;
        }
    }
    entries.erase(kept, entries.end());
}

Blob encode_entries(std::span<const TrackEntry> entries) {
    Blob plain{Plain};
    put_varint(plain, entries.size());
    StackId previous;
    for (const TrackEntry& entry : entries) {
        put_varint(plain, static_cast<std::uint64_t>(entry.stack.value - previous.value));
        previous = entry.stack;
    }
    for (const auto column : columns) {
        for (const TrackEntry& entry : entries) {
            const std::int64_t value = entry.amount.*column;
            put_varint(plain, (static_cast<std::uint64_t>(value) << 1U) ^ static_cast<std::uint64_t>(value >> 63));
        }
    }
    if (plain.size() < smallest_worth_packing) {
        return plain;
    }
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    Blob packed(plain.size(), Zstd);
    const std::size_t size =
        ZSTD_compressCCtx(context.get(), packed.data() + 1, packed.size() - 1, plain.data() + 1, plain.size() - 1, 1);
    if (ZSTD_isError(size) != 0) {
        return plain;
    }
    packed.resize(size + 1);
    return packed;
}

std::size_t unpacked_size(BlobView data) {
    const bool packed = !data.empty() && data.front() == Zstd;
    return packed ? std::min<std::size_t>(ZSTD_getFrameContentSize(data.data() + 1, data.size() - 1), largest_unpacked)
                  : data.size();
}

bool decode_entries(BlobView data, std::vector<TrackEntry>& entries, Columns wanted) {
    if (data.empty() || data.front() > Zstd) {
        return false;
    }
    const BlobView body = data.subspan(1);
    if (data.front() == Plain) {
        return decode_plain(body, entries, wanted);
    }
    const auto size = ZSTD_getFrameContentSize(body.data(), body.size());
    if (size > largest_unpacked) {
        return false;
    }
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    Blob plain(size);
    return ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), body.data(), body.size()) == size &&
           decode_plain(plain, entries, wanted);
}

}  // namespace memtide::store
