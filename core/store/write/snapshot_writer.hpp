#pragma once

#include "store/write/stack_writer.hpp"
#include "store/write/thinning.hpp"
#include "store/write/track_writer.hpp"

namespace memtide::store {

struct BlockTables;

/// The space that snapshots may take after 24 hours. It grows with the square root of the run's length, from a
/// quarter of this.
struct SnapshotBudget {
    Bytes live{36 * mib};
    Bytes allocated{24 * mib};
    /// Rows of about 35 bytes, however long the run is.
    std::int64_t lives = 100'000;
};

/// Live and allocated amounts are separate tracks: nearly every stack allocates between two distant moments, while
/// few differ in what is live, so live history can stay much finer for the same space.
class SnapshotWriter {
public:
    SnapshotWriter(Database& database, const BlockTables& tables, const StackWriter& stacks, SnapshotBudget budget);
    SnapshotWriter(const SnapshotWriter&) = delete;
    SnapshotWriter& operator=(const SnapshotWriter&) = delete;

    /// Times must increase strictly.
    void add(const Snapshot& snapshot);
    void fit_budget();

private:
    void write_top_sites();
    void give_up_between(Time after, Time until);

    Database& database_;
    const BlockTables& tables_;
    const StackWriter& stacks_;
    SnapshotBudget budget_;
    TrackWriter live_;
    TrackWriter allocated_;
    Thinning live_thinning_;
    Thinning allocated_thinning_;
    SnapshotInfo latest_;
    /// Indexed by frame id.
    std::vector<Amount> live_by_site_;
};

}  // namespace memtide::store
