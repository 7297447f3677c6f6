#pragma once

#include <optional>
#include <span>
#include <string>

// What launchers of parallel jobs tell each process. The environment is a list of NAME=value.

namespace memtide {

/// The innermost launcher counts: under `srun torchrun`, that is torchrun.
std::optional<int> rank_in(std::span<const std::string> environment);

/// Lightning's launcher gives only these. Beyond the first node, the rank takes the number of processes on each.
struct LocalRank {
    int node = 0;
    int local = 0;
};
/// Nothing if a launcher has given the rank itself.
std::optional<LocalRank> local_rank_in(std::span<const std::string> environment);

/// The node's number, for a process that starts the ranks of one node.
std::optional<int> node_rank_in(std::span<const std::string> environment);

}  // namespace memtide
