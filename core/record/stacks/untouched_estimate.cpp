#include "record/stacks/untouched_estimate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace memtide::record {

void UntouchedEstimate::add(const Block& block) {
    live_ += block.amount.bytes;
    variance_ += block.amount.variance;
    if (block.unmeasured) {
        unmeasured_ += block.amount.bytes;
        const auto part = parts_.try_emplace(block.stack).first;
        part->second.unmeasured += block.amount.bytes;
        if (part->second.unmeasured == 0 && part->second.deducted == 0) {
            parts_.erase(part);
        }
    } else if (block.domain == Domain::Shared) {
        measured_shared_ += block.amount.bytes;
    }
}

std::int64_t UntouchedEstimate::ceiling_for(std::int64_t excess) const {
    std::vector<std::int64_t> sizes;
    for (const auto& [stack, part] : parts_) {
        sizes.push_back(part.unmeasured);
    }
    std::ranges::sort(sizes, std::greater{});
    sizes.push_back(0);
    std::int64_t largest = 0;
    for (std::size_t count = 1; count < sizes.size(); ++count) {
        largest += sizes[count - 1];
        if (const std::int64_t ceiling = (largest - excess) / static_cast<std::int64_t>(count);
            ceiling >= sizes[count]) {
            return ceiling;
        }
    }
    return 0;
}

void UntouchedEstimate::fit(std::optional<Bytes> resident, const Change& change) {
    // A sample may overshoot by chance, and to cut that off would make the estimates too low on average.
    const auto by_chance = std::llround(3 * std::sqrt(static_cast<double>(std::max<std::int64_t>(variance_, 0))) * kib);
    const std::int64_t excess = resident ? live_ - measured_shared_ - resident->count : 0;
    const std::int64_t ceiling = excess > by_chance ? ceiling_for(excess) : std::numeric_limits<std::int64_t>::max();
    for (auto& [stack, part] : parts_) {
        const std::int64_t deducted = part.unmeasured - std::min(part.unmeasured, ceiling);
        if (deducted != part.deducted) {
            change(stack, deducted - part.deducted);
            deducted_ += deducted - part.deducted;
            part.deducted = deducted;
        }
    }
    erase_if(parts_, [](const auto& entry) { return entry.second.unmeasured == 0; });
}

}  // namespace memtide::record
