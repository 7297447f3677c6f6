#include "record/ledger/accounts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace memtide::record {
namespace {

using system::PageSet;

Bytes scaled(Bytes bytes, double factor) {
    return {std::llround(static_cast<double>(bytes.count) * factor)};
}

double ratio(Bytes part, Bytes whole) {
    return whole.count > 0 ? static_cast<double>(part.count) / static_cast<double>(whole.count) : 0;
}

Bytes beyond_twice(Bytes estimate, Bytes resident) {
    return std::max(Bytes{}, estimate - resident - resident);
}

/// Resident bytes of one region, and the estimate of what is live there.
struct Pool {
    Bytes resident;
    Bytes python;
    Bytes native;
    Bytes mapped;

    Bytes live() const { return python + native; }
    Bytes free() const { return resident - live(); }
};

class Pools {
public:
    Pool& operator[](Region region) { return pools_[static_cast<std::size_t>(region)]; }

private:
    std::array<Pool, region_count> pools_{};
};

Pools weigh(const Relative& relative, const PageSet& pages, Time born_from) {
    Pools pools;
    relative.regions.for_each(
        [&](AddressRange range, Region region) { pools[region].resident += pages.size_in(range); });
    if (relative.probe == nullptr) {
        return pools;
    }
    for (const LiveBlock& block : relative.probe->blocks) {
        if (const auto region = relative.regions.at(block.range.start); region && block.born >= born_from) {
            Pool& pool = pools[*region];
            (block.domain == Domain::Python ? pool.python
             : block.domain == Domain::Heap ? pool.native
                                            : pool.mapped) += scaled(pages.overlap(block.range), block.weight);
        }
    }
    return pools;
}

/// The parts of a copied page that blocks have made their own, which are live in no other version of it.
Account newly_live(Pools pools) {
    Account account;
    for (const Region region :
         {Region::Heap, Region::ThreadArena, Region::PythonArena, Region::InnerHeap, Region::Chunk}) {
        account.bytes[Category::PythonObjects] += pools[region].python;
        account.bytes[Category::NativeHeap] += pools[region].native;
    }
    account.bytes[Category::Mappings] = pools[Region::Mapping].mapped;
    // The probe's tables fill up in a child as they do in its parent.
    account.bytes[Category::Profiler] = pools[Region::Profiler].resident;
    return account;
}

void split_allocators(Pools& pools, bool knows_live, Account& account) {
    Pool all;
    for (const Region region : {Region::Heap, Region::ThreadArena, Region::PythonArena, Region::InnerHeap}) {
        Pool& pool = pools[region];
        if (!knows_live) {
            pool = {.resident = pool.resident};
            (region == Region::PythonArena ? pool.python : pool.native) = pool.resident;
        }
        all = {all.resident + pool.resident, all.python + pool.python, all.native + pool.native};
    }
    // The samples can overshoot what is there; the pages cannot.
    const Bytes live = std::min(all.live(), all.resident);
    const Bytes free = all.resident - live;
    account.impossible = beyond_twice(all.live(), all.resident);
    const Pool& chunks = pools[Region::Chunk];
    const Bytes python =
        scaled(live, ratio(all.python, all.live())) + scaled(chunks.resident, ratio(chunks.python, chunks.live()));
    account.bytes[Category::PythonObjects] = python;
    account.bytes[Category::NativeHeap] = live + chunks.resident - python;
    account.bytes[Category::AllocatorFree] = free;
    account.free_in_python = std::clamp(pools[Region::PythonArena].free(), Bytes{}, free);
    account.free_in_thread_arenas =
        std::clamp(pools[Region::ThreadArena].free(), Bytes{}, free - account.free_in_python);
    account.free_in_inner_heaps = std::clamp(pools[Region::InnerHeap].free(), Bytes{}, free);
}

Pools weigh_originals(const Relative& relative, const PageSet& originals, const PageSet& renewed, Time forked) {
    Pools pools = weigh(relative, originals, Time::min());
    Pools again = weigh(relative, renewed, forked);
    for (const Region region :
         {Region::Heap, Region::ThreadArena, Region::PythonArena, Region::InnerHeap, Region::Chunk}) {
        pools[region].python -= again[region].python;
        pools[region].native -= again[region].native;
    }
    return pools;
}

/// Of pages that are older than the probe, only the blocks that have been born on them since are known.
Account account_for_older(Pools pools) {
    Account account = newly_live(pools);
    account.bytes[Category::Profiler] = {};
    Bytes resident;
    for (const Region region :
         {Region::Heap, Region::ThreadArena, Region::PythonArena, Region::InnerHeap, Region::Chunk, Region::Mapping}) {
        resident += pools[region].resident;
    }
    Account fitted;
    fitted.add(account, std::min(1.0, ratio(resident, account.total())));
    fitted.bytes[Category::BeforeAttach] = std::max(Bytes{}, resident - fitted.total());
    fitted.impossible = beyond_twice(account.total(), resident);
    fitted.bytes[Category::Stacks] = pools[Region::Stack].resident;
    fitted.bytes[Category::StaticData] = pools[Region::Static].resident;
    fitted.bytes[Category::Profiler] = pools[Region::Profiler].resident;
    return fitted;
}

/// `originals` are the pages that no ancestor answers for, and `renewed` those among them that have another version.
Account account_for_originals(const Relative& relative, const PageSet& originals, const PageSet& renewed, Time forked) {
    Pools pools = weigh_originals(relative, originals - relative.older, renewed - relative.older, forked);
    Account account;
    split_allocators(pools, relative.probe != nullptr && relative.probe->sees_malloc, account);
    const Pool& mappings = pools[Region::Mapping];
    // Of what was not walked, a forked child's share is not known: it shows as copied.
    account.bytes[Category::Mappings] = mappings.resident + (relative.parent ? Bytes{} : relative.pages.unwalked);
    account.mappings_unseen = std::max(Bytes{}, account.bytes[Category::Mappings] - mappings.mapped);
    account.bytes[Category::Stacks] = pools[Region::Stack].resident;
    account.bytes[Category::StaticData] = pools[Region::Static].resident;
    account.bytes[Category::Profiler] = pools[Region::Profiler].resident;
    if (relative.older != PageSet{}) {
        account.add(
            account_for_older(weigh_originals(relative, originals & relative.older, renewed & relative.older, forked)));
    }
    return account;
}

/// Books as much of `live` as fits in the account's copied pages, and returns the rest.
Account take_from_copied(Account& account, Account live) {
    const Bytes before = account.total();
    const double factor = std::min(1.0, ratio(account.bytes[Category::Copied], live.total()));
    account.add(live, factor);
    account.bytes[Category::Copied] -= account.total() - before;
    live.add(Account(live), -factor);
    return live;
}

/// With one child, a page that the parent wrote looks just like one that the child did. Where the parent has new blocks
/// on it, the child holds no copy but the original, which was free then.
void return_to_parent(Account& child, Account& parent, Account& unplaced) {
    Account taken;
    taken.bytes[Category::Copied] = child.bytes[Category::Copied];
    unplaced = take_from_copied(taken, unplaced);
    child.bytes[Category::Copied] = std::exchange(taken.bytes[Category::Copied], {});
    parent.add(taken);
    const Bytes free = std::min(taken.total(), parent.bytes[Category::AllocatorFree]);
    parent.bytes[Category::AllocatorFree] -= free;
    child.bytes[Category::AllocatorFree] += free;
}

/// What a parent's children have of its pages.
struct Offspring {
    PageSet sharing;
    PageSet copied;
    Time first_fork = Time::max();
};

/// The walk and the kernel's count are not of one moment, and the walk cannot tell all versions of a page apart.
void book_remainder(std::span<const Relative> family, std::vector<Account>& accounts) {
    Account& first = accounts.front();
    const system::AnonymousPages& pages = family.front().pages;
    Bytes rest;
    for (std::size_t index = 0; index < family.size(); ++index) {
        rest += family[index].share - accounts[index].total();
    }
    // Within a family, more pages than the walk found are versions that it cannot tell apart, as after two rounds of
    // forks. Fewer mean a sharer outside it, usually a child about to exec, and then the walk is the better count.
    const bool has_sharers = pages.held.size() > pages.exclusive.size() + pages.swapped.size() + Bytes{mib};
    if (rest > Bytes{} || !has_sharers) {
        first.bytes[family.size() > 1 && rest > Bytes{} ? Category::Copied : Category::Unexplained] += rest;
    }
}

}  // namespace

Bytes Account::total() const {
    return std::accumulate(bytes.values.begin(), bytes.values.end(), Bytes{});
}

void Account::add(const Account& other, double factor) {
    for (const Category category : host_categories) {
        bytes[category] += scaled(other.bytes[category], factor);
    }
    free_in_python += scaled(other.free_in_python, factor);
    free_in_thread_arenas += scaled(other.free_in_thread_arenas, factor);
    free_in_inner_heaps += scaled(other.free_in_inner_heaps, factor);
    mappings_unseen += scaled(other.mappings_unseen, factor);
    impossible += scaled(other.impossible, factor);
}

PageSet find_inherited(const system::AnonymousPages& child, const system::AnonymousPages& parent,
                       const PageSet* known) {
    // A page that the parent has given up is no copy: the child has the only one.
    return (child.held & parent.held & (known != nullptr ? *known : parent.held)) |
           (child.held - child.exclusive - child.swapped);
}

std::vector<Account> account_for(std::span<const Relative> family) {
    std::vector<Offspring> offspring(family.size());
    for (const Relative& child : family.subspan(1)) {
        Offspring& of_parent = offspring[*child.parent];
        of_parent.sharing = of_parent.sharing | (child.inherited - child.pages.exclusive);
        of_parent.copied = of_parent.copied | (child.inherited & child.pages.exclusive);
        of_parent.first_fork = std::min(of_parent.first_fork, child.forked);
    }

    std::vector<Account> accounts;
    std::vector<Account> unplaced;
    for (std::size_t index = 0; index < family.size(); ++index) {
        const Relative& relative = family[index];
        const Offspring& children = offspring[index];
        const PageSet originals = relative.pages.held - relative.inherited;
        const PageSet copies = relative.inherited & relative.pages.exclusive;
        // The children keep the old version of what the parent has changed or given up.
        const PageSet left_to_children = children.sharing - (relative.pages.held - relative.pages.exclusive);
        const PageSet renewed = originals & relative.pages.exclusive & (children.sharing | children.copied);

        Account& account =
            accounts.emplace_back(account_for_originals(relative, originals, renewed, children.first_fork));
        account.bytes[Category::Copied] = copies.size() + left_to_children.size();
        // A block from before the fork is counted in a child once its parent has freed it.
        take_from_copied(account, newly_live(weigh(relative, copies, Time::min())));
        for (const Relative& child : family) {
            if (child.parent == index && left_to_children != PageSet{}) {
                Account handed_on =
                    newly_live(weigh(child, left_to_children & (child.inherited - child.pages.exclusive), Time::min()));
                handed_on.bytes[Category::Profiler] = {};
                take_from_copied(account, handed_on);
            }
        }
        Account renewals = newly_live(weigh(relative, renewed, children.first_fork));
        renewals.bytes[Category::Mappings] = {};
        unplaced.push_back(take_from_copied(account, renewals));
        if (relative.parent) {
            return_to_parent(account, accounts[*relative.parent], unplaced[*relative.parent]);
        }
    }
    book_remainder(family, accounts);
    return accounts;
}

}  // namespace memtide::record
