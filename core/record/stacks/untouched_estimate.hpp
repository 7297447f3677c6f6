#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>

#include "record/stacks/live_set.hpp"

namespace memtide::record {

/// Keeps one image's sites within what it has resident.
///
/// A block counts in full until a survey has measured it. Where the blocks then come to more than the process holds,
/// the excess cannot have been touched, and is deducted from the stacks that have most unmeasured bytes. Which of them
/// it really belongs to is unknown, and that shows in their error.
class UntouchedEstimate {
public:
    /// Takes a stack, and the change in what it counts for.
    using Change = std::function<void(StackId, const Amount&)>;

    struct Resident {
        /// Unknown for a moment that has passed.
        std::optional<Bytes> now;
        std::optional<Bytes> peak;
    };

    /// For a block that comes, or with a negative amount for one that goes.
    void add(const Block& block);

    /// There is too little to be worth asking the kernel.
    bool is_negligible() const { return unmeasured_ < mib && deducted_ == 0; }
    /// Without a size, nothing is deducted.
    void fit(Time now, Resident resident, const Change& change);

    Bytes deducted() const { return {deducted_}; }
    Bytes counted() const { return {live_ - std::min(deducted_, unmeasured_)}; }

private:
    struct Part {
        std::int64_t unmeasured = 0;
        std::int64_t deducted = 0;
        std::int64_t variance = 0;
        std::int64_t unmeasured_at_fit = 0;
        /// What was deducted, less the newest block if that may still have been being filled.
        std::int64_t lasting = 0;
        std::pair<Time, std::int64_t> newest;
    };

    std::int64_t excess_over(Resident resident) const;
    /// The most that any stack may keep, if `excess` is to go.
    std::int64_t ceiling_for(std::int64_t excess) const;

    boost::unordered_flat_map<StackId, Part, std::hash<StackId>> parts_;
    std::int64_t live_ = 0;
    std::int64_t variance_ = 0;
    /// A shared segment counts for the pages that exist, whoever has touched them.
    std::int64_t measured_shared_ = 0;
    std::int64_t unmeasured_ = 0;
    std::int64_t deducted_ = 0;
    std::optional<Bytes> peak_at_fit_;
    std::int64_t freed_since_fit_ = 0;
    /// A large block is reported as freed before its pages go, so for some fits the resident size may still include it.
    int fits_with_stale_size_ = 0;
};

}  // namespace memtide::record
