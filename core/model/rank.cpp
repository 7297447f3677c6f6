#include "model/rank.hpp"

#include <charconv>

namespace memtide {
namespace {

std::optional<int> first_number(std::span<const std::string> environment,
                                std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
        for (const std::string& entry : environment) {
            if (!entry.starts_with(name) || entry[name.size()] != '=') {
                continue;
            }
            int number = 0;
            const char* const last = entry.data() + entry.size();
            const auto [end, failure] = std::from_chars(entry.data() + name.size() + 1, last, number);
            if (failure == std::errc{} && end == last && number >= 0) {
                return number;
            }
        }
    }
    return std::nullopt;
}

std::optional<int> global_rank_in(std::span<const std::string> environment) {
    const auto number = [&](std::initializer_list<std::string_view> names) { return first_number(environment, names); };
    // The name is too common to count by itself.
    if (number({"RANK"}) && number({"WORLD_SIZE"})) {
        return number({"RANK"});
    }
    if (const auto rank = number({"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"})) {
        return rank;
    }
    // Slurm sets it for a batch script and for a single task too.
    return number({"SLURM_STEP_NUM_TASKS"}) > 1 ? number({"SLURM_PROCID"}) : std::nullopt;
}

}  // namespace

std::optional<int> rank_in(std::span<const std::string> environment) {
    const auto local = local_rank_in(environment);
    return local && local->node == 0 ? local->local : global_rank_in(environment);
}

std::optional<LocalRank> local_rank_in(std::span<const std::string> environment) {
    const auto local = first_number(environment, {"LOCAL_RANK"});
    if (!local || first_number(environment, {"WORLD_SIZE"}) <= 1 || global_rank_in(environment)) {
        return std::nullopt;
    }
    return LocalRank{first_number(environment, {"NODE_RANK", "GROUP_RANK"}).value_or(0), *local};
}

std::optional<int> node_rank_in(std::span<const std::string> environment) {
    return first_number(environment, {"GROUP_RANK", "NODE_RANK", "PET_NODE_RANK", "SLURM_PROCID"});
}

}  // namespace memtide
