#pragma once

#include "pyheap/python_process.hpp"
#include "record/census/garbage_watch.hpp"
#include "record/census/native_census.hpp"
#include "record/census/tracked_holders.hpp"
#include "record/census/variable_census.hpp"

namespace memtide::record {

/// All that is known of one image's heap, from one pass to the next. A walk finds what could grow, later passes read
/// those lengths again, and what has grown is followed.
class ProcessCensus {
public:
    ProcessCensus(Pid pid, bool forked, std::string_view own_packages, UsersSource source);
    ProcessCensus(const ProcessCensus&) = delete;
    ProcessCensus& operator=(const ProcessCensus&) = delete;

    /// `last_id` is shared by all processes.
    CensusOutcome take(const CensusRequest& request, HolderId& last_id, std::vector<Message>& found);
    /// Frees what only a process that is growing needs.
    void rest();

    const Watches& watches() const { return keeping_lines_.watches(); }
    const std::vector<pyheap::SampledBlock>& lost_blocks() const { return native_.lost_blocks(); }

private:
    void note_collections_and_shutdown(const CensusRequest& request, std::vector<Message>& found);
    void read_cells(CensusPass& pass);
    CensusOutcome follow_containers(CensusPass& pass);
    void walk(CensusPass& pass);

    pyheap::PythonProcess python_;
    UsersSource source_;
    KeepingLines keeping_lines_{source_};
    std::map<pyheap::RootSet, Watchlist> watchlists_;
    TrackedHolders tracked_{watchlists_, keeping_lines_};
    VariableCensus variables_;
    /// Once it has memory there.
    std::optional<VariableCensus> gpu_variables_;
    NativeCensus native_;
    GarbageWatch garbage_;
    std::optional<std::int64_t> collections_;
    std::optional<Time> last_seen_running_;
    std::set<pyheap::Address> cells_;
};

}  // namespace memtide::record
