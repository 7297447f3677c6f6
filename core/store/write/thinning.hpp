#pragma once

#include <functional>
#include <map>

#include "model/snapshot.hpp"

namespace memtide::store {

/// Decides which moments of a track to give up, a little at a time, when it outgrows its budget.
///
/// Time is cut into cells whose width is a power of two, so that cells nest. Old cells all have one width, which
/// doubles when a sweep over them no longer frees enough; recent cells are narrower in proportion to their age.
class Thinning {
public:
    enum class Keep {
        /// A cell's lowest moment, its highest, and its last death.
        Extremes,
        Last,
    };
    struct Actions {
        /// The size of the track.
        std::function<Bytes()> size;
        /// Gives up every moment strictly between the two.
        std::function<void(Time after, Time until)> merge;
    };

    Thinning(Keep keep, Actions actions) : keep_(keep), actions_(std::move(actions)) {}

    void add(const SnapshotInfo& moment) { moments_.emplace(moment.time, moment); }
    std::size_t moment_count() const { return moments_.size(); }

    /// Does a bounded amount of work, so that the next commit is not held up; call it at every commit.
    void fit(Bytes budget);

private:
    using Moments = std::map<Time, SnapshotInfo>;

    void coarsen();
    /// Returns false when the sweep has reached the present.
    bool thin_next_cell();
    std::vector<Time> survivors(Moments::iterator first, Moments::iterator last) const;

    Keep keep_;
    Actions actions_;
    Moments moments_;
    Time widest_cell_{1 << 18};
    /// A cell is no wider than its age divided by this.
    int cells_per_age_ = 8;
    Time cursor_{};
    Bytes freed_in_sweep_;
};

}  // namespace memtide::store
