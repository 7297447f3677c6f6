#include "record/census/census_schedule.hpp"

#include <gmock/gmock.h>

#include <functional>

namespace memtide::record {
namespace {

using namespace std::chrono_literals;

/// Drives a schedule on a clock of its own, with passes that cost what they are told to.
struct CensusSimulation {
    void run_until(Time end) {
        for (; now < end; now += 200ms) {
            std::vector<CensusSchedule::Reading> readings;
            for (int image = 1; image <= processes; ++image) {
                readings.push_back({ImageId{image}, level(now), level(now)});
            }
            schedule.observe(readings, now, true);
            for (const CensusOrder& order : schedule.plan(now)) {
                const Time cost = order.walk ? walk_cost : order.watch ? walk_cost / 20 : Time{};
                spent += cost;
                if (order.walk) {
                    walks[order.kind].push_back(now);
                    walked.insert(order.image);
                }
                schedule.settle(order, outcome, cost, now);
            }
        }
    }

    std::function<Bytes(Time)> level;
    int processes = 1;
    Time walk_cost = 10ms;
    CensusOutcome outcome = CensusOutcome::Done;
    CensusSchedule schedule;
    Time now{};
    Time spent{};
    std::map<CensusKind, std::vector<Time>> walks;
    std::set<ImageId> walked;
};

Bytes ever_growing(Time now) {
    return {100 * mib + 10 * mib * now / 1s};
}

TEST(CensusSchedule, LeavesASmallSteadyProcessAlone) {
    CensusSimulation job{[](Time) { return Bytes{15 * mib}; }};
    job.run_until(10min);
    EXPECT_THAT(job.walks, testing::IsEmpty());
    job.schedule.ask_for_all();
    job.run_until(11min);
    EXPECT_EQ(job.walks[CensusKind::Variables].size(), 1);
}

TEST(CensusSchedule, ReadsVariablesAtEachNewHighAndNotAtALowerOne) {
    CensusSimulation job{[](Time now) {
        return Bytes{mib * (now < 60s ? 500 : now < 120s ? 100 : now < 180s ? 400 : 900)};
    }};
    job.run_until(240s);
    const std::vector<Time>& times = job.walks[CensusKind::Variables];
    const auto count_in = [&](Time from, Time to) {
        return std::ranges::count_if(times, [&](Time time) { return time >= from && time < to; });
    };
    EXPECT_EQ(count_in(0s, 2s), 2);
    EXPECT_EQ(count_in(2s, 120s), 0);
    EXPECT_GE(count_in(180s, 181s), 1);
    EXPECT_EQ(count_in(190s, 240s), 0);
}

TEST(CensusSchedule, KeepsToAHundredthOfALongRunWhateverAWalkCosts) {
    for (const Time cost : {Time{5ms}, Time{300ms}, Time{3s}}) {
        for (const int processes : {1, 16}) {
            CensusSimulation job{ever_growing, processes, cost};
            job.run_until(3h);
            EXPECT_LT(job.spent, Time{3h} / 100) << cost.count() << " " << processes;
            EXPECT_GT(job.walks[CensusKind::Variables].back(), 2h);
            EXPECT_GT(job.walks[CensusKind::UsersContainers].back(), 2h);
            EXPECT_GE(job.walked.size(), std::min<std::int64_t>(processes, Time{3h} / 400 / cost));
        }
    }
}

TEST(CensusSchedule, TriesAProcessWithoutPythonEverMoreRarely) {
    CensusSimulation job{.level = ever_growing, .outcome = CensusOutcome::NoPython};
    job.run_until(1h);
    EXPECT_LT(job.walks[CensusKind::Variables].size() + job.walks[CensusKind::UsersContainers].size(), 30);
    EXPECT_GT(job.walks[CensusKind::NativeBlocks].size(), 2);
}

}  // namespace
}  // namespace memtide::record
