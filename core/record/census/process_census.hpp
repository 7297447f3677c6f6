#pragma once

#include "record/census/garbage_watch.hpp"
#include "record/census/growers.hpp"

namespace memtide::record {

/// All that is known of one image's Python heap, from one look to the next. A walk finds what could grow, later looks
/// read those lengths again, and what has grown is followed.
class ProcessCensus {
public:
    enum class Answer { Done, WantsBlocks, TooEarly, NoPython, Denied };

    ProcessCensus(ImageId image, Pid pid, std::string_view own_packages);
    ProcessCensus(const ProcessCensus&) = delete;
    ProcessCensus& operator=(const ProcessCensus&) = delete;

    /// `last_id` is shared by all processes.
    Answer look(const CensusRequest& request, HolderId& last_id, std::vector<Message>& found);
    /// Frees what only a process that is growing needs.
    void rest();

private:
    void note_collections(Time time, std::vector<Message>& found);
    void note_shutdown(Time time, std::vector<Message>& found);
    void walk(Look& look);

    ImageId image_;
    Pid pid_;
    system::RemoteMemory memory_;
    std::optional<Runtime> runtime_;
    std::optional<Interpreter> interpreter_;
    RootCache root_cache_;
    std::map<Reach, Watchlist> watchlists_;
    Growers growers_{watchlists_};
    GarbageWatch garbage_;
    std::optional<std::int64_t> collections_;
    std::optional<Time> last_seen_running_;
    std::set<Address> cells_;
};

}  // namespace memtide::record
