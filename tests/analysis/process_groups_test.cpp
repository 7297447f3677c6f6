#include "analysis/queries/process_groups.hpp"

#include <gtest/gtest.h>

namespace memtide::analysis {
namespace {

using namespace std::chrono_literals;

/// `count` workers that start `every` so often and live for `lifetime`, in batches that start together.
std::size_t at_a_time(int count, int batch, Time every, std::optional<Time> lifetime) {
    std::vector<Process> workers;
    for (int index = 0; index < count; ++index) {
        const Time started = every * (index / batch) + 1ms * (index % batch);
        workers.push_back({.pid = {100 + index},
                           .started = started,
                           .ended = lifetime ? std::optional(started + *lifetime) : std::nullopt,
                           .role = ProcessRole::PoolWorker});
    }
    return groups_of(workers, 1h).at(0).at_a_time;
}

TEST(ProcessGroups, AHandoverIsNoOverlap) {
    EXPECT_EQ(at_a_time(4, 2, 2s, 2s + 5ms), 2);
    EXPECT_EQ(at_a_time(400, 4, 2s, 2s + 200ms), 4);
    EXPECT_EQ(at_a_time(100, 1, 100ms, 110ms), 1);
}

TEST(ProcessGroups, WorkersThatRunSideBySideAllCount) {
    EXPECT_EQ(at_a_time(4, 2, 2s, 3s), 4);
    EXPECT_EQ(at_a_time(8, 8, 0s, 40ms), 8);
    EXPECT_EQ(at_a_time(640, 1, 50ms, 3210ms), 64);
    EXPECT_EQ(at_a_time(6, 2, 1s, std::nullopt), 6);
}

TEST(ProcessGroups, WorkersThatWereOverAtOnceAreOneAtATime) {
    EXPECT_EQ(at_a_time(3, 1, 1s, 0s), 1);
}

}  // namespace
}  // namespace memtide::analysis
