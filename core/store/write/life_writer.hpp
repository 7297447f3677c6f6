#pragma once

#include <random>
#include <span>

#include "model/snapshot.hpp"
#include "store/sqlite.hpp"
#include "store/table.hpp"

namespace memtide::store {

/// Keeps the lives of blocks within a number of rows. Past that, small ones are dropped at random and those that stay
/// count for more, so sums remain unbiased. The living and the dead each have half of the rows, so that much turnover
/// does not cost a slow leak its samples.
class LifeWriter {
public:
    LifeWriter(Database& database, const RowTable<BlockLife>& table, std::int64_t most_rows)
        : database_(database), table_(table), most_rows_(most_rows) {}

    /// Each replaces what was known of its block.
    void put(std::span<const BlockLife> lives);
    void fit_budget();

private:
    void thin(bool dead);

    Database& database_;
    const RowTable<BlockLife>& table_;
    std::int64_t most_rows_;
    std::int64_t rows_since_count_ = 0;
    /// For the living and for the dead: the least that a row stands for.
    std::array<std::int64_t, 2> least_bytes_{1, 1};
    std::minstd_rand random_{std::random_device()()};
};

}  // namespace memtide::store
