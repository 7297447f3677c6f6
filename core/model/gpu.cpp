#include "model/gpu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "model/error.hpp"
#include "model/text.hpp"

namespace memtide {

Device parse_device(std::string_view text) {
    if (text == "host" || text == "gpu") {
        return {text == "gpu"};
    }
    std::uint16_t number = 0;
    const std::string_view digits = text.starts_with("gpu:") ? text.substr(4) : "";
    if (const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), number);
        failure != std::errc{} || end != digits.end()) {
        throw Error(fmt::format("'{}' is not a device: write host, gpu or gpu:0", elide(text, 40)));
    }
    return Device::gpus(GpuId{number + 1});
}

void GpuHeap::add_segment(std::uint64_t address, Bytes size) {
    remove_segment(address);
    const auto end = blocks_.lower_bound(address + static_cast<std::uint64_t>(size.count));
    const Segment& segment = segments_[address] = {size, std::distance(blocks_.lower_bound(address), end)};
    in_segments_ += size;
    cached_ += segment.blocks == 0 ? size : Bytes{};
}

Bytes GpuHeap::remove_segment(std::uint64_t address) {
    const auto removed = segments_.extract(address);
    const Segment segment = removed ? removed.mapped() : Segment{};
    in_segments_ -= segment.size;
    cached_ -= segment.blocks == 0 ? segment.size : Bytes{};
    return segment.size;
}

void GpuHeap::count_in_segment(std::uint64_t address, int change) {
    const auto after = segments_.upper_bound(address);
    if (after == segments_.begin()) {
        return;
    }
    auto& [start, segment] = *std::prev(after);
    if (std::cmp_less(address - start, segment.size.count)) {
        cached_ -= segment.blocks == 0 ? segment.size : Bytes{};
        segment.blocks += change;
        cached_ += segment.blocks == 0 ? segment.size : Bytes{};
    }
}

void GpuHeap::add_block(const GpuExtent& block) {
    remove_block(block.address);
    blocks_[block.address] = block;
    allocated_ += block.size;
    count_in_segment(block.address, 1);
}

Bytes GpuHeap::remove_block(std::uint64_t address) {
    const auto removed = blocks_.extract(address);
    if (!removed) {
        return {};
    }
    allocated_ -= removed.mapped().size;
    count_in_segment(address, -1);
    return removed.mapped().size;
}

std::optional<Bytes> GpuHeap::cached(Bytes reserved) const {
    return in_segments_ == reserved ? std::optional(cached_) : std::nullopt;
}

std::vector<GpuExtent> GpuHeap::map(Bytes reserved) const {
    std::vector<GpuExtent> extents;
    if (cached(reserved)) {
        for (const auto& [address, segment] : segments_) {
            extents.push_back({address, segment.size});
        }
        for (const auto& [address, block] : blocks_) {
            extents.push_back(block);
        }
    }
    std::ranges::stable_sort(extents, {}, &GpuExtent::address);
    return extents;
}

}  // namespace memtide
