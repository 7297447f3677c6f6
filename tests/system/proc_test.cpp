#include "system/proc/proc.hpp"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "support/temporary_folder.hpp"
#include "system/descriptor.hpp"

namespace memtide::system {
namespace {

TEST(Proc, ReadsASwappingProcessFromAFixture) {
    const test::TemporaryFolder root;
    root.write("proc/7/stat",
               "7 (a) b (c) S 3 4 5 0 -1 0 111 0 22 0 300 50 0 0 20 0 6 0 9999 0 0 0 4096 8192 70000 0 0\n");
    root.write("proc/7/status",
               "Name:\tVmRSS: 1 kB\nVmHWM:\t  900 kB\nVmRSS:\t  600 kB\nRssAnon:\t  300 kB\nRssFile:\t  200 kB\n"
               "RssShmem:\t  100 kB\nVmSwap:\t 2048 kB\nThreads:\t6\n");
    root.write("proc/7/smaps_rollup",
               "00400000-7ffc0000 ---p 00000000 00:00 0 [rollup]\nRss: 600 kB\nPss: 400 kB\nPss_Dirty: 9 kB\n"
               "Private_Clean: 10 kB\nPrivate_Dirty: 240 kB\nAnonymous: 300 kB\nSwap: 2048 kB\nSwapPss: 1024 kB\n");
    root.write("proc/7/fd/0", "");
    root.write("proc/7/fd/12", "");
    const Proc proc(root.path());

    const auto stat = proc.stat({7});
    ASSERT_TRUE(stat);
    EXPECT_EQ(stat->name, "a) b (c");
    EXPECT_EQ(stat->parent, Pid{3});
    EXPECT_EQ(stat->start_ticks, 9999);
    EXPECT_EQ(stat->stack_start, 70000U);

    const Sample counters = proc.counters({7}, *stat).value();
    EXPECT_EQ(counters.get(Metric::Rss), 600 * kib);
    EXPECT_EQ(counters.get(Metric::RssShared), 100 * kib);
    EXPECT_EQ(counters.get(Metric::Swap), 2 * mib);
    EXPECT_EQ(counters.get(Metric::PeakRss), 900 * kib);
    EXPECT_EQ(counters.get(Metric::Threads), 6);
    EXPECT_EQ(counters.get(Metric::Descriptors), 2);
    EXPECT_EQ(counters.get(Metric::MajorFaults), 22);
    EXPECT_EQ(counters.get(Metric::CpuUser), 3'000'000);

    const Sample pss = proc.pss({7}).value().sample;
    EXPECT_EQ(pss.get(Metric::Pss), 400 * kib);
    EXPECT_EQ(pss.get(Metric::Private), 250 * kib);
    EXPECT_EQ(pss.get(Metric::SwapPss), mib);
    EXPECT_EQ(pss.get(Metric::PssAnon), std::nullopt) << "kernels before 5.3 do not split it";
    EXPECT_FALSE(proc.stat({8}));
}

TEST(Proc, NamesTheFileAtAnyAddressOfItsMapping) {
    const test::TemporaryFolder root;
    root.write("proc/7/maps",
               "1000-3000 r--p 00000000 08:01 5   /lib/my lib.so\n3000-4000 rw-p 00000000 00:00 0\n"
               "ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0   [vsyscall]\n");
    const Proc proc(root.path());
    EXPECT_EQ(proc.mapped_path({7}, 0x1000), "/lib/my lib.so");
    EXPECT_EQ(proc.mapped_path({7}, 0x2fff), "/lib/my lib.so");
    EXPECT_EQ(proc.mapped_path({7}, 0xfff), "");
    EXPECT_EQ(proc.mapped_path({7}, 0x3000), "");
}

TEST(Proc, SeesThisProcessTouchSharedMemory) {
    const Proc proc;
    const Pid self{getpid()};
    const auto read = [&](Metric metric) { return proc.counters(self, proc.stat(self).value())->get(metric).value(); };
    const std::int64_t before = read(Metric::RssShared);
    void* pages = mmap(nullptr, 64 * mib, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    std::memset(pages, 1, 64 * mib);
    EXPECT_GT(read(Metric::RssShared) - before, 48 * mib);
    EXPECT_GE(proc.pss(self)->sample.get(Metric::Private), 64 * mib);
    munmap(pages, 64 * mib);

    const std::int64_t descriptors = read(Metric::Descriptors);
    const auto pipe = message_pipe();
    EXPECT_EQ(read(Metric::Descriptors), descriptors + 2);
}

TEST(Proc, CommandsKeepEmptyArgumentsAndLoseTheirPadding) {
    EXPECT_EQ(command_from_arguments({"a\0\0b c\0\0\0", 9}), "a '' 'b c'");
}

}  // namespace
}  // namespace memtide::system
