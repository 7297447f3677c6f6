#include "record/ledger/accounts.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace memtide::record {
namespace {

using namespace std::chrono_literals;
using system::page_size;

constexpr std::uint64_t heap_pages = 200;
constexpr auto page = std::int64_t{page_size};

TEST(RegionMap, AgreesWithAnArray) {
    for (unsigned seed = 1; seed <= 100; ++seed) {
        std::mt19937 random(seed);
        RegionMap map;
        std::array<std::optional<Region>, 60> plain{};
        for (int change = 0; change < 30; ++change) {
            const auto [start, end] = std::minmax({random() % plain.size(), random() % plain.size()});
            const auto region = static_cast<Region>(random() % 2);
            const auto action = random() % 3;
            action == 0   ? map.assign({start, end}, region)
            : action == 1 ? map.claim({start, end}, region)
                          : map.erase({start, end});
            for (std::size_t at = start; at < end; ++at) {
                plain.at(at) = action == 0   ? std::optional(region)
                               : action == 1 ? std::optional(plain.at(at).value_or(region))
                                             : std::nullopt;
            }
            for (std::size_t at = 0; at < plain.size(); ++at) {
                ASSERT_EQ(map.at(at), plain.at(at)) << seed;
            }
        }
    }
}

/// Plays the kernel: each process has a physical frame for each page of one heap, and a write to a shared frame copies
/// it.
class Forks {
public:
    explicit Forks(std::size_t size) : frames_(size, std::vector<int>(heap_pages)), probes_(size) {}

    void write(std::size_t process, std::uint64_t index) { frames_[process][index] = ++last_frame_; }
    void allocate(std::size_t process, AddressRange range, Time born) {
        probes_[process].blocks.push_back({range, 1, Domain::Heap, born});
    }

    std::vector<Account> accounts() const {
        std::vector<Relative> family(frames_.size());
        for (std::size_t process = 0; process < family.size(); ++process) {
            Relative& relative = family[process];
            relative.probe = &probes_[process];
            relative.regions.assign({0, heap_pages * page_size}, Region::Heap);
            for (std::uint64_t index = 0; index < heap_pages; ++index) {
                const auto holders =
                    std::ranges::count(frames_, frames_[process][index], [&](const auto& own) { return own[index]; });
                relative.pages.held.append(index * page_size);
                if (holders == 1) {
                    relative.pages.exclusive.append(index * page_size);
                }
                relative.share.count += page / holders;
            }
            if (process > 0) {
                relative.parent = 0;
                relative.forked = 1s;
                relative.inherited = find_inherited(relative.pages, family[0].pages, nullptr);
            }
        }
        return account_for(family);
    }

    Account total() const {
        Account sum;
        for (const Account& account : accounts()) {
            sum.add(account);
        }
        return sum;
    }

    std::int64_t extra_frames() const {
        std::set<std::pair<std::uint64_t, int>> distinct;
        for (const auto& own : frames_) {
            for (std::uint64_t index = 0; index < heap_pages; ++index) {
                distinct.emplace(index, own[index]);
            }
        }
        return std::ssize(distinct) - std::int64_t{heap_pages};
    }

private:
    std::vector<std::vector<int>> frames_;
    std::vector<ProbeView> probes_;
    int last_frame_ = 0;
};

TEST(Accounts, EveryPhysicalPageIsCountedOnceWhoeverWrites) {
    for (unsigned seed = 1; seed <= 100; ++seed) {
        std::mt19937 random(seed);
        const std::size_t size = 1 + random() % 5;
        Forks family(size);
        family.allocate(0, {0, heap_pages / 2 * page_size}, 0s);
        for (auto writes = random() % 600; writes > 0; --writes) {
            family.write(random() % size, random() % heap_pages);
        }
        const Account total = family.total();
        EXPECT_NEAR(total.bytes[Category::Copied].count, family.extra_frames() * page, page) << seed;
        EXPECT_NEAR(total.bytes[Category::NativeHeap].count, heap_pages * page / 2.0, page);
        EXPECT_NEAR(total.bytes[Category::AllocatorFree].count, heap_pages * page / 2.0, page);
        EXPECT_NEAR(total.bytes[Category::Unexplained].count, 0, page);
        EXPECT_GE(family.accounts().front().total().count, std::int64_t{heap_pages} * page - page);
    }
}

TEST(Accounts, ABlockBornOnACopiedPageIsLiveRatherThanCopied) {
    for (const auto [size, maker] : {std::array<std::size_t, 2>{2, 0}, {2, 1}, {3, 0}, {3, 2}}) {
        Forks family(size);
        family.allocate(maker, {0, 50 * page_size}, 2s);
        for (std::uint64_t index = 0; index < 60; ++index) {
            family.write(maker, index);
        }
        const Account total = family.total();
        EXPECT_NEAR(total.bytes[Category::NativeHeap].count, 50 * page, page) << size << maker;
        EXPECT_NEAR(total.bytes[Category::Copied].count, 10 * page, page);
        EXPECT_NEAR(total.bytes[Category::AllocatorFree].count, heap_pages * page, page);
    }
}

TEST(Accounts, AChildHasNoShareInWhatItsParentMadeAfterTheFork) {
    Forks family(2);
    family.allocate(0, {0, 50 * page_size}, 2s);
    for (std::uint64_t index = 0; index < 50; ++index) {
        family.write(0, index);
    }
    const auto accounts = family.accounts();
    EXPECT_EQ(accounts[0].bytes[Category::NativeHeap].count, 50 * page);
    EXPECT_EQ(accounts[1].bytes[Category::NativeHeap].count, 0);
}

TEST(Accounts, WhatTheWalkDidNotFindIsUnexplained) {
    Relative lone{.share = {9 * page}};
    lone.pages.held.append(AddressRange{0, 4 * page_size});
    lone.pages.exclusive = lone.pages.held;
    lone.regions.assign({0, 4 * page_size}, Region::Mapping);
    const Account account = account_for({&lone, 1}).front();
    EXPECT_EQ(account.bytes[Category::Mappings].count, 4 * page);
    EXPECT_EQ(account.bytes[Category::Unexplained].count, 5 * page);
}

}  // namespace
}  // namespace memtide::record
