#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// The line that adds to a holder.
struct KeptAt {
    Frame place;
    std::optional<std::string> source;
    StackId stack;
    bool observed = false;
};

/// A line of the user's comes before one of a library, and then one that was observed.
std::optional<KeptAt> keeping_line_of(const store::CaptureReader& capture, const Holder& holder);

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
    std::optional<KeptAt> kept_at;

    /// By its items' own sizes, unless the sampled blocks show that they keep far more.
    Bytes size() const;
};

/// The Python variables that have a reading in the range, largest first.
std::vector<HolderRow> holders_in(const Scope& scope, TimeRange range);

/// The sampled blocks of those stacks that can be reached from the holder.
HolderLink links_to(const Holder& holder, std::span<const StackId> stacks);

/// Of the holders in `rows`, the one that reaches most of a stack's sampled blocks. Null if none reaches any.
const HolderRow* holder_of(StackId stack, std::span<const HolderRow> rows);

struct TypeRow {
    TypeAmount amount;
    Bytes growth;
};

/// At each process's last census in the range and since its first, by growth.
std::vector<TypeRow> types_in(const Scope& scope, TimeRange range);

}  // namespace memtide::analysis
