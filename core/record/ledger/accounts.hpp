#pragma once

#include "model/ledger.hpp"
#include "record/ledger/probe_view.hpp"

namespace memtide::record {

/// One process's ledger at one moment.
struct Account {
    PerCategory<Bytes> bytes;
    /// Parts of Category::AllocatorFree.
    Bytes free_in_python;
    Bytes free_in_thread_arenas;
    Bytes free_in_inner_heaps;
    /// The part of Category::Mappings that no site answers for.
    Bytes mappings_unseen;
    /// What the samples say is live in the allocators, beyond twice all that those hold. It is in no category.
    Bytes impossible;

    Bytes total() const;
    /// Adds `factor` times another.
    void add(const Account& other, double factor = 1);
};

/// A process among those that descend from one another by fork alone.
struct Relative {
    /// Its nearest living ancestor's place in the family, which is lower than its own. Nothing for the first.
    std::optional<std::size_t> parent;
    Time forked{};
    system::AnonymousPages pages;
    /// The held pages that came from the parent, whether they are still shared or have been copied since.
    system::PageSet inherited;
    RegionMap regions;
    /// Null if live blocks cannot be told from free ones. All of an allocator's memory then counts as in use.
    const ProbeView* probe = nullptr;
    /// Its part of all that the family holds, by the kernel's count: anonymous PSS and swap.
    Bytes share;
    /// The held pages from before the probe was injected. What no sampled block explains of them may be live or free.
    system::PageSet older;
};

/// Brings `inherited` up to date. `known` is what it was last time, or null at first sight.
system::PageSet find_inherited(const system::AnonymousPages& child, const system::AnonymousPages& parent,
                               const system::PageSet* known);

/// Splits each relative's anonymous memory into categories. Every physical page is counted once: an original where
/// its blocks are counted, in the eldest holder, and any further version as copied. So a fork takes nothing
/// from the parent's account. Together the accounts come to the sum of the relatives' shares.
std::vector<Account> account_for(std::span<const Relative> family);

}  // namespace memtide::record
