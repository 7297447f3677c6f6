#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "model/units.hpp"

namespace memtide::record {

/// Each has a budget of its own, so that a long walk through the libraries cannot stop the cheap ones.
enum class CensusKind { UsersContainers, AllContainers, Variables, NativeBlocks };

struct CensusOrder {
    ImageId image;
    CensusKind kind = CensusKind::UsersContainers;
    /// Without either, only the count of full collections is read.
    bool walk = false;
    bool watch = false;
    /// The user has asked, so what is merely large is reported too.
    bool asked = false;
    bool with_blocks = false;
    /// When the process was first seen to grow.
    Time growing_since{};
};

enum class CensusOutcome { Done, WantsBlocks, TooEarly, NoPython, Denied };

/// Decides when to read which process. It reads no clock and no process itself.
class CensusSchedule {
public:
    struct Reading {
        ImageId image;
        /// Rises with whatever the process keeps, on a GPU too. It is 0 while the process starts up.
        Bytes level;
        /// The part of the footprint that its variables could hold.
        Bytes own_memory;
    };

    /// Takes all processes that are running, and forgets the others. Returns those that have stopped growing.
    std::vector<ImageId> observe(const std::vector<Reading>& readings, Time now, bool is_idle);
    // These are of every process, whatever the budget says.
    void ask_for_all();
    void ask_for_variables();
    /// The usual walk, only sooner: it leaves out what a walk that was asked for adds.
    void hasten_variables();
    bool has_requests() const;
    /// Call only when all earlier orders have been settled.
    std::vector<CensusOrder> plan(Time now);
    /// `cost` is processor time.
    void settle(const CensusOrder& order, CensusOutcome outcome, Time cost, Time now);

private:
    static constexpr std::size_t kinds = 4;

    struct Turn {
        Time next_walk{};
        Time next_watch{};
        bool wants_walk = false;
        bool has_walked = false;
        bool asked = false;
        bool hastened = false;
    };
    struct Process {
        std::optional<Bytes> lowest;
        Time window_end{};
        /// The floor from which growth is counted.
        std::optional<Bytes> baseline;
        /// When the present growth period was first and last seen, and what it has added.
        std::optional<Time> growing_since;
        Time grew{};
        Bytes growth;
        std::optional<Time> first_grew;
        /// It has shown no Python.
        Time not_before{};
        bool has_been_read = false;
        bool wants_blocks = false;
        std::array<Turn, kinds> turns;

        Bytes own_memory;
        /// The highest when its variables were read, and the last that was a step above what came before.
        Bytes highest_walked;
        Bytes last_step;
        Time stepped{};
        Time last_cost{};
        /// A variable is set only once its value is complete, so one more walk follows each rise.
        bool wants_settled_walk = false;

        Turn& turn(CensusKind kind) { return turns.at(static_cast<std::size_t>(kind)); }
        void end_growth_period();
    };

    static bool follow_floor(Process& process, Bytes level, Time now, bool is_idle);
    static void follow_highs(Process& process, Bytes own_memory, Time now);
    Time time_left(CensusKind kind, Time now) const;
    const Process* next_to_walk(CensusKind kind, Time now);
    void plan_containers(CensusKind kind, Time now, std::vector<CensusOrder>& orders);
    void plan_walks(CensusKind kind, Time now, std::vector<CensusOrder>& orders);

    std::map<ImageId, Process> processes_;
    std::array<Time, kinds> spent_{};
};

}  // namespace memtide::record
