#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

namespace memtide::test {

/// A fuzzer's input, taken apart from the front. Past its end there are zeros.
class Input {
public:
    Input(const std::uint8_t* data, std::size_t size) : rest_(data, size) {}

    bool empty() const { return rest_.empty(); }

    std::span<const std::uint8_t> take_bytes(std::size_t count) {
        const auto taken = rest_.first(std::min(count, rest_.size()));
        rest_ = rest_.subspan(taken.size());
        return taken;
    }

    template <class Number = std::uint8_t>
    Number take() {
        Number number{};
        std::ranges::copy(take_bytes(sizeof number), reinterpret_cast<std::uint8_t*>(&number));
        return number;
    }

    /// As often small, where it matches other values, as near a power of two of any size and sign.
    std::uint64_t take_telling_number() {
        const unsigned shape = take();
        const std::uint64_t number = (std::uint64_t{take()} << (shape % 2 == 0 ? 0 : shape / 4)) - shape / 2 % 2;
        return shape % 16 == 3 ? 0 - number : number;
    }

    template <class List>
    const auto& choose(const List& list) {
        return list[take() % std::size(list)];
    }

private:
    std::span<const std::uint8_t> rest_;
};

}  // namespace memtide::test
