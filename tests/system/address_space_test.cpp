#include "system/proc/address_space.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <random>
#include <set>

namespace memtide::system {
namespace {

TEST(PageSet, AgreesWithASetOfPages) {
    constexpr std::uint64_t pages = 400;
    for (unsigned seed = 1; seed <= 100; ++seed) {
        std::mt19937 random(seed);
        std::array<PageSet, 2> sets;
        std::array<std::set<std::uint64_t>, 2> plain;
        for (std::uint64_t page = 0; page < 2 * pages; ++page) {
            if (random() % (1 + seed % 90) == 0) {
                sets.at(page / pages).append(page % pages * page_size);
                plain.at(page / pages).insert(page % pages);
            }
        }
        const auto [start, end] = std::minmax({random() % (pages * page_size), random() % (pages * page_size)});
        std::int64_t overlap = 0;
        for (std::uint64_t page = 0; page < pages; ++page) {
            const std::uint64_t address = page * page_size;
            const bool left = plain[0].contains(page);
            const bool right = plain[1].contains(page);
            ASSERT_EQ((sets[0] & sets[1]).contains(address), left && right);
            ASSERT_EQ((sets[0] | sets[1]).contains(address), left || right);
            ASSERT_EQ((sets[0] - sets[1]).contains(address), left && !right);
            overlap +=
                left ? std::clamp(end, address, address + page_size) - std::clamp(start, address, address + page_size)
                     : 0;
        }
        EXPECT_EQ(sets[0].overlap({start, end}).count, overlap);
        EXPECT_EQ(sets[0].size().count, std::ssize(plain[0]) * std::int64_t{page_size});
        const auto next = plain[0].lower_bound((start + page_size - 1) / page_size);
        EXPECT_EQ(sets[0].first_from(start), next == plain[0].end() ? std::nullopt : std::optional(*next * page_size));
    }
}

TEST(Mappings, AreReadFromMapsAndSmaps) {
    const auto mappings = parse_mappings(
        "7f00-9f00 rw-s 00001000 00:1a 77     /dev/shm/two words (deleted)\n"
        "Anonymous:             8 kB\nSwap:                  4 kB\nSwapPss:               4 kB\nVmFlags: rd wr\n"
        "ffffffffff600000-ffffffffff601000 ---p 00000000 00:00 0 \n");
    ASSERT_EQ(mappings.size(), 2U);
    EXPECT_EQ(mappings[0].range, (AddressRange{0x7f00, 0x9f00}));
    EXPECT_EQ(mappings[0].path, "/dev/shm/two words");
    EXPECT_TRUE(mappings[0].shared && mappings[0].deleted && mappings[0].writable && mappings[0].has_file());
    EXPECT_EQ(mappings[0].anonymous, Bytes{12 * kib});
    EXPECT_EQ(mappings[1].range.length(), page_size);
    EXPECT_FALSE(mappings[1].accessible || mappings[1].has_file() || mappings[1].anonymous);
}

TEST(AddressSpace, HoldsWhatWasWrittenAndNotWhatWasOnlyRead) {
    constexpr std::size_t size = 32 * mib;
    auto* memory = static_cast<char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    madvise(memory, size, MADV_NOHUGEPAGE);
    std::memset(memory, 7, size / 4);
    for (std::size_t offset = size / 2; offset < size; offset += page_size) {
        ASSERT_EQ(static_cast<volatile char*>(memory)[offset], 0);
    }
    const Proc proc;
    const Bytes resident = *proc.resident_anonymous(Pid{getpid()});
    AddressSpace space(proc, Pid{getpid()}, resident);
    const auto start = reinterpret_cast<std::uint64_t>(memory);
    const AnonymousPages pages = space.anonymous_pages(resident);
    EXPECT_EQ(pages.held.size_in({start, start + size}).count, size / 4);
    EXPECT_EQ(pages.exclusive.size_in({start, start + size}).count, size / 4);
    EXPECT_EQ(space.read<char>(start), 7);
    munmap(memory, size);
}

}  // namespace
}  // namespace memtide::system
