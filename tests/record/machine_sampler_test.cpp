#include "record/counters/machine_sampler.hpp"

#include <gtest/gtest.h>

#include "support/kept_messages.hpp"
#include "support/temporary_folder.hpp"

namespace memtide::record {
namespace {

using namespace std::chrono_literals;

TEST(MachineSampler, AnOomKillIsASigkillWithAFreshCount) {
    const test::TemporaryFolder root;
    root.write("proc/7/cgroup", "0::/\n");
    root.write("proc/self/mountinfo", "30 22 0:26 / /cg rw - cgroup2 cgroup2 rw\n");
    test::KeptMessages messages;
    MachineSampler sampler(messages, system::Machine({7}, root.path()));
    EXPECT_EQ(sampler.was_oom_kill({.signal = 9}, 1s), std::nullopt) << "there is no counter";

    root.write("cg/memory.events", "oom_kill 5\n");
    EXPECT_EQ(sampler.was_oom_kill({.signal = 9}, 2s), false) << "those were before our time";

    root.write("cg/memory.events", "oom_kill 6\n");
    EXPECT_EQ(sampler.was_oom_kill({.signal = 9}, 3s), true);
    EXPECT_EQ(sampler.was_oom_kill({.code = 137}, 3s), true);
    EXPECT_EQ(sampler.was_oom_kill({.signal = 15}, 3s), false);
    EXPECT_EQ(sampler.was_oom_kill({}, 3s), std::nullopt);
    EXPECT_EQ(sampler.was_oom_kill({.signal = 9}, 1h), false);
}

}  // namespace
}  // namespace memtide::record
