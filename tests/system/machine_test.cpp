#include "system/proc/machine.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include "support/temporary_folder.hpp"

namespace memtide::system {
namespace {

class MachineTest : public testing::Test {
protected:
    Sample read() const { return Machine({7}, root.path()).read(); }

    test::TemporaryFolder root;
};

TEST_F(MachineTest, ReadsSwapAndPressure) {
    root.write("proc/meminfo",
               "MemTotal: 8192 kB\nMemFree: 1 kB\nMemAvailable: 2048 kB\nSwapCached: 5 kB\nSwapTotal: 4096 "
               "kB\nSwapFree: 1024 kB\n");
    root.write("proc/pressure/memory",
               "some avg10=1.50 avg60=0.00 avg300=0.00 total=1234\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=56\n");
    const Sample sample = read();
    EXPECT_EQ(sample.get(Metric::Available), 2 * mib);
    EXPECT_EQ(sample.get(Metric::SwapUsed), 3 * mib);
    EXPECT_EQ(sample.get(Metric::PressureSome), 1234);
    EXPECT_EQ(sample.get(Metric::PressureFull), 56);
    EXPECT_EQ(sample.get(Metric::CgroupUsage), std::nullopt);
}

TEST_F(MachineTest, Version2TakesTheLowestLimitOfAllAncestors) {
    root.write("proc/7/cgroup", "0::/jobs/user/step\n");
    root.write(
        "proc/self/mountinfo",
        "22 1 0:5 / /proc rw - proc proc rw\n30 22 0:26 / /sys/my\\040cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    root.write("sys/my cgroup/jobs/memory.max", "9000\n");
    root.write("sys/my cgroup/jobs/user/memory.max", "5000\n");
    const std::string own = "sys/my cgroup/jobs/user/step/memory.";
    root.write(own + "max", "max\n");
    root.write(own + "current", "4000\n");
    root.write(own + "stat", "anon_thp 1\nanon 2500\nfile_mapped 2\nfile 1500\nshmem 300\ninactive_file 700\n");
    root.write(own + "swap.current", "64\n");
    root.write(own + "events", "high 0\nmax 9\noom 4\noom_kill 2\noom_group_kill 0\n");
    root.write(own + "pressure",
               "some avg10=0.00 avg60=0.00 avg300=0.00 total=77\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=11\n");
    const Sample sample = read();
    EXPECT_EQ(sample.get(Metric::CgroupLimit), 5000);
    EXPECT_EQ(sample.get(Metric::CgroupUsage), 4000);
    EXPECT_EQ(sample.get(Metric::CgroupAnon), 2500);
    EXPECT_EQ(sample.get(Metric::CgroupFile), 1500);
    EXPECT_EQ(sample.get(Metric::CgroupShared), 300);
    EXPECT_EQ(sample.get(Metric::CgroupInactiveFile), 700);
    EXPECT_EQ(sample.get(Metric::CgroupSwap), 64);
    EXPECT_EQ(sample.get(Metric::CgroupOomKills), 2);
    EXPECT_EQ(sample.get(Metric::CgroupPressureSome), 77);
}

TEST_F(MachineTest, AHybridHostsContainerUsesVersion1) {
    root.write("proc/7/cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/\n");
    root.write(
        "proc/self/mountinfo",
        "30 22 0:26 / /cg/unified rw - cgroup2 cgroup2 rw\n31 22 0:27 /docker/abc /cg/cpu ro - cgroup cgroup rw,cpu\n"
        "32 22 0:28 /docker/abc /cg/memory ro - cgroup cgroup rw,memory\n");
    root.write("cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
    root.write("cg/memory/memory.usage_in_bytes", "4000\n");
    root.write("cg/memory/memory.oom_control", "oom_kill_disable 1\nunder_oom 0\noom_kill 3\n");
    root.write("cg/memory/memory.stat", "rss 1\ntotal_rss_huge 2\ntotal_rss 2500\ntotal_cache 1500\ntotal_swap 8\n");
    EXPECT_EQ(read().get(Metric::CgroupLimit), std::nullopt);
    EXPECT_EQ(read().get(Metric::CgroupUsage), 4000);
    EXPECT_EQ(read().get(Metric::CgroupAnon), 2500);
    EXPECT_EQ(read().get(Metric::CgroupSwap), 8);
    EXPECT_EQ(read().get(Metric::CgroupOomKills), 3);

    root.write("cg/memory/memory.stat", "hierarchical_memory_limit 6000\n");
    EXPECT_EQ(read().get(Metric::CgroupLimit), 6000);
}

TEST(Machine, ReadsThisHost) {
    const Sample sample = Machine({getpid()}).read();
    EXPECT_GT(sample.get(Metric::Available), 0);
    EXPECT_GE(sample.get(Metric::MemoryTotal), sample.get(Metric::Available));
    EXPECT_GT(sample.get(Metric::ShmSize), 0);
}

}  // namespace
}  // namespace memtide::system
