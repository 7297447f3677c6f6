#include "record/stacks/untouched_estimate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace memtide::record {

void UntouchedEstimate::add(const Block& block) {
    constexpr int stale_fits = 3;
    if (deducted_ > 0 && -block.amount.bytes > (live_ - deducted_) / 4) {
        fits_with_stale_size_ = stale_fits;
    }
    live_ += block.amount.bytes;
    freed_since_fit_ += std::max<std::int64_t>(-block.amount.bytes, 0);
    variance_ += block.amount.variance;
    if (block.unmeasured) {
        unmeasured_ += block.amount.bytes;
        const auto part = parts_.try_emplace(block.stack).first;
        part->second.unmeasured += block.amount.bytes;
        if (block.amount.bytes > 0) {
            part->second.newest = {block.born, block.amount.bytes};
        }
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

std::int64_t UntouchedEstimate::excess_over(Resident resident) const {
    const std::int64_t own = live_ - measured_shared_;
    if (!resident.peak || (resident.now && fits_with_stale_size_ == 0)) {
        return resident.now ? own - resident.now->count : 0;
    }
    // The peak may include blocks that have been freed since. What was untouched stays so, unless the peak has risen.
    double untouched = 0;
    for (const auto& [stack, part] : parts_) {
        if (const std::int64_t deducted = resident.now ? part.lasting : part.deducted; deducted > 0) {
            untouched += static_cast<double>(deducted) * std::min(1.0, static_cast<double>(part.unmeasured) /
                                                                           static_cast<double>(part.unmeasured_at_fit));
        }
    }
    const Bytes risen = *resident.peak - peak_at_fit_.value_or(Bytes{});
    return std::max<std::int64_t>(own - resident.now.value_or(*resident.peak).count,
                                  std::llround(untouched) - risen.count);
}

void UntouchedEstimate::fit(Time now, Resident resident, const Change& change) {
    // A sample may overshoot by chance, and to cut that off would make the estimates too low on average.
    const auto by_chance = std::llround(3 * std::sqrt(static_cast<double>(std::max<std::int64_t>(variance_, 0))) * kib);
    // The size is read after the records, and may have fallen from a new peak by a free that is still to be told of.
    if (resident.now && peak_at_fit_ && resident.peak > peak_at_fit_) {
        resident.now = std::max(*resident.now, *resident.peak - Bytes{freed_since_fit_});
    }
    const std::int64_t excess = excess_over(resident);
    peak_at_fit_ = resident.peak;
    freed_since_fit_ = 0;
    fits_with_stale_size_ -= resident.now && fits_with_stale_size_ > 0 ? 1 : 0;
    // The kernel's count lags by some pages for each processor.
    const std::int64_t ceiling =
        excess > by_chance + mib ? ceiling_for(excess) : std::numeric_limits<std::int64_t>::max();
    for (auto& [stack, part] : parts_) {
        const std::int64_t deducted = part.unmeasured - std::min(part.unmeasured, ceiling);
        // It may have all that the others were left with, or have to give them all that they lost.
        const std::int64_t kept = part.unmeasured - deducted;
        const std::int64_t doubt = deducted == 0 ? 0
                                                 : std::max(std::min(deducted, unmeasured_ - excess - kept),
                                                            std::min(kept, excess - deducted));
        const std::int64_t variance = (doubt / kib) * (doubt / kib);
        const auto [born, size] = part.newest;
        part.lasting = deducted - (now - born < std::chrono::seconds(1) ? std::min(size, deducted) : 0);
        if (deducted != part.deducted || variance != part.variance) {
            change(stack, {.bytes = part.deducted - deducted, .variance = variance - part.variance});
            deducted_ += deducted - part.deducted;
            part.deducted = deducted;
            part.variance = variance;
        }
        part.unmeasured_at_fit = part.unmeasured;
    }
    erase_if(parts_, [](const auto& entry) { return entry.second.unmeasured == 0; });
}

}  // namespace memtide::record
