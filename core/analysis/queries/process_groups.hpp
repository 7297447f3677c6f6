#pragma once

#include "analysis/queries/processes.hpp"
#include "analysis/queries/scope.hpp"
#include "analysis/queries/variables.hpp"

namespace memtide::analysis {

/// Processes that do the same work.
struct ProcessGroup {
    ProcessRole role = ProcessRole::Unknown;
    /// "loader workers", or the command that they run.
    std::string name;
    /// In order of their starts.
    std::vector<Process> members;
    std::size_t at_a_time = 0;
    Time usual_lifetime{};
};

/// In order of their first members.
std::vector<ProcessGroup> groups_of(std::span<const Process> processes, Time end);

/// Those of the scope's processes that hold most for longest, in the same order. It goes by the whole run, so that
/// panning changes nobody's place.
std::vector<ProcessGroup> heaviest_groups(const Scope& scope, std::size_t most);

/// Their shares of the footprint, summed, on the scope's device.
Series footprint_of(const Scope& scope, std::span<const Process> processes, TimeRange range, std::size_t points);

/// What a usual member of a group held when it was largest. `own` and `shared` add up to its RSS.
struct MemberMemory {
    Pid pid;
    bool is_fork = false;
    Bytes own;
    Bytes shared;
    /// Parts of `own`: pages that it copied after a fork, what its imports made, and its largest variable.
    std::optional<Bytes> copied;
    std::optional<Bytes> imports;
    std::optional<Variable> largest;
};

/// Nothing if no member lived to be surveyed.
std::optional<MemberMemory> memory_of_member(const store::CaptureReader& capture, const ProcessGroup& group);

/// By name_of(ProcessRole). Throws Error if no process has that role.
std::vector<Pid> pids_of_role(const store::CaptureReader& capture, std::string_view role);

}  // namespace memtide::analysis
