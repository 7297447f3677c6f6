#pragma once

#include "analysis/scope.hpp"

namespace memtide::analysis {

/// A holder within a range.
struct HolderRow {
    static constexpr int outline_parts = 40;

    Holder holder;
    Pid pid;
    /// The first reading, and the last of each equal part of the time from there: a long run has too many to read all.
    Series lengths;
    /// At the last reading.
    std::int64_t items = 0;
    /// Since the first, which can be well after the range has begun.
    std::int64_t growth = 0;
    double items_per_second = 0;

    /// By its items' own sizes, unless the sampled blocks show that they keep far more.
    Bytes size() const;
};

/// Those that have a reading in the range, largest first. Garbage is left out.
std::vector<HolderRow> holders_in(const Scope& scope, TimeRange range);

/// "the list `losses` in main()"
std::string name_of(const Holder& holder);
/// "1,400 Tensors with a grad_fn"
std::string describe_items(const HolderRow& row);

struct TypeRow {
    TypeAmount amount;
    Bytes growth;
};

/// At each process's last census in the range and since its first, by growth.
std::vector<TypeRow> types_in(const Scope& scope, TimeRange range);

/// Why there are no holders to show.
std::string explain_no_holders(const Scope& scope);

}  // namespace memtide::analysis
