#include "probe/hooks/arrow.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "probe/bits.hpp"
#include "probe/events.hpp"
#include "probe/system_calls.hpp"

// Arrow keeps its buffers in a private copy of mimalloc or jemalloc. Every buffer passes through three virtual
// functions of arrow::MemoryPool, so the hooks go into the virtual tables of the pools that do the allocating.

namespace memtide::probe {
namespace {

/// An arrow::Status, which is returned through a hidden first argument.
struct Status {
    void* failure;
};

/// Slots 2 to 4 of a virtual table, after the two destructors.
struct PoolFunctions {
    Status* (*allocate)(Status*, void* pool, std::int64_t size, std::int64_t alignment, void** block);
    Status* (*reallocate)(Status*, void* pool, std::int64_t old_size, std::int64_t size, std::int64_t alignment,
                          void** block);
    void (*free)(void* pool, void* block, std::int64_t size, std::int64_t alignment);
};
constexpr std::uintptr_t functions_in_table = 2 * sizeof(void*);

struct HookedTable {
    std::atomic<std::uintptr_t> address;
    PoolFunctions real;
};
/// Six for each copy of the library. An entry is published before its table is changed, and never changes again.
constinit HookedTable hooked_tables[48]{};
constinit std::atomic<std::size_t> hooked_count{0};
constinit std::atomic<bool> hooking{false};

/// The newest entry counts, since a library that was unloaded may have had a table at the same address.
const PoolFunctions& real_functions_of(void* pool) {
    const auto table = load<std::uintptr_t>(address_of(pool));
    std::size_t index = hooked_count.load(std::memory_order_acquire) - 1;
    while (index > 0 && hooked_tables[index].address.load(std::memory_order_relaxed) != table) {
        --index;
    }
    return hooked_tables[index].real;
}

/// Counts the block that `call` leaves in `block`, and nothing that it takes from malloc or mmap for that.
template <class Call>
void counted(Status* status, std::int64_t size, void** block, Call call) {
    constexpr std::size_t granule = 64;
    const auto bytes = (static_cast<std::size_t>(std::max<std::int64_t>(size, 0)) + granule - 1) / granule * granule;
    const double weight = bytes == 0 || passes(bytes) ? 0 : take_sample(bytes);
    {
        const ScopedFlag covered(this_thread.covered);
        const ScopedFlag inner(this_thread.in_inner_heap);
        call();
    }
    if (weight > 0 && status->failure == nullptr) {
        report_allocation(block_in_heap(wire::arrow_heap, *block), bytes, weight, wire::Source::Heap);
    }
}

Status* arrow_allocate(Status* status, void* pool, std::int64_t size, std::int64_t alignment, void** block) {
    counted(status, size, block, [&] { real_functions_of(pool).allocate(status, pool, size, alignment, block); });
    return status;
}

Status* arrow_reallocate(Status* status, void* pool, std::int64_t old_size, std::int64_t size, std::int64_t alignment,
                         void** block) {
    const void* old_block = block_in_heap(wire::arrow_heap, *block);
    const bool was_sampled = may_be_sampled(old_block) && report_free(old_block, Finality::Provisional);
    counted(status, size, block,
            [&] { real_functions_of(pool).reallocate(status, pool, old_size, size, alignment, block); });
    if (was_sampled) {
        status->failure == nullptr ? confirm_release() : restore_block(old_block);
    }
    return status;
}

void arrow_free(void* pool, void* block, std::int64_t size, std::int64_t alignment) {
    if (const void* key = block_in_heap(wire::arrow_heap, block); may_be_sampled(key)) {
        report_free(key, Finality::Final);
    }
    real_functions_of(pool).free(pool, block, size, alignment);
}

/// The one pool whose functions are exported gives their order, and their mangled names give their arguments.
bool has_known_layout(const link_map& library) {
    const Symbol table = find_symbol(library, "_ZTVN5arrow15ProxyMemoryPoolE");
    std::uintptr_t slot = table.address + 2 * sizeof(void*) + functions_in_table;
    for (const char* name : {"_ZN5arrow15ProxyMemoryPool8AllocateEllPPh",
                             "_ZN5arrow15ProxyMemoryPool10ReallocateElllPPh", "_ZN5arrow15ProxyMemoryPool4FreeEPhll"}) {
        const Symbol function = find_symbol(library, name);
        if (!table || !function || load<std::uintptr_t>(slot) != function.address) {
            return false;
        }
        slot += sizeof(void*);
    }
    return true;
}

struct Stretch {
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;

    bool holds(std::uintptr_t address, std::size_t size) const {
        return address >= start && address < end && end - address >= size;
    }
};

Stretch segment_of(const Module& module, const Elf64_Phdr& segment) {
    const std::uintptr_t start = module.map->l_addr + segment.p_vaddr;
    return {start, start + segment.p_memsz};
}

/// Proxies and loggers pass their calls on to one of these.
bool names_an_allocating_pool(const Module& module, std::uintptr_t name) {
    static constexpr const char* names[] = {"N5arrow16SystemMemoryPoolE",        "N5arrow18JemallocMemoryPoolE",
                                            "N5arrow18MimallocMemoryPoolE",      "N5arrow21SystemDebugMemoryPoolE",
                                            "N5arrow23JemallocDebugMemoryPoolE", "N5arrow23MimallocDebugMemoryPoolE"};
    constexpr std::size_t longest = 34;
    const bool is_readable = std::ranges::any_of(module.segments(), [&](const Elf64_Phdr& segment) {
        return segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 &&
               segment_of(module, segment).holds(name, longest);
    });
    return is_readable && std::ranges::any_of(names, [&](const char* each) {
               return std::strncmp(reinterpret_cast<const char*>(name), each, longest) == 0;
           });
}

bool hook_table(std::uintptr_t table, Stretch read_only) {
    const std::uintptr_t slots = table + functions_in_table;
    const std::size_t index = hooked_count.load(std::memory_order_relaxed);
    if (load<PoolFunctions>(slots).free == arrow_free) {
        return true;
    }
    // The loader leaves the last, partial page of the segment writable.
    const std::uintptr_t first = slots / page_size * page_size;
    const std::uintptr_t end = std::min((slots + sizeof(PoolFunctions) + page_size - 1) / page_size * page_size,
                                        read_only.end / page_size * page_size);
    const auto protect = [&](int protection) {
        return end <= first || system_call(SYS_mprotect, first, end - first, protection) == 0;
    };
    if (index == std::size(hooked_tables) || !protect(PROT_READ | PROT_WRITE)) {
        return false;
    }
    hooked_tables[index].real = load<PoolFunctions>(slots);
    hooked_tables[index].address.store(table, std::memory_order_relaxed);
    hooked_count.store(index + 1, std::memory_order_release);
    // In this order no block is counted whose release would be missed.
    auto& functions = *reinterpret_cast<PoolFunctions*>(slots);
    std::atomic_ref{functions.free}.store(arrow_free);
    std::atomic_ref{functions.reallocate}.store(arrow_reallocate);
    std::atomic_ref{functions.allocate}.store(arrow_allocate);
    protect(PROT_READ);
    return true;
}

/// The tables are not exported. Each lies among the relocated constants, after a zero and a pointer to the type
/// information that names its class.
bool hook_pools(const Module& module) {
    constexpr std::size_t word = sizeof(void*);
    const auto segments = module.segments();
    const auto segment = std::ranges::find(segments, Elf64_Word{PT_GNU_RELRO}, &Elf64_Phdr::p_type);
    const Stretch constants = segment != segments.end() ? segment_of(module, *segment) : Stretch{};
    bool any = false;
    for (std::uintptr_t at = (constants.start + word - 1) / word * word;
         constants.holds(at, 2 * word + functions_in_table + sizeof(PoolFunctions)); at += word) {
        const auto type = load<std::uintptr_t>(at + word);
        if (load<std::uintptr_t>(at) == 0 && constants.holds(type, 2 * word) &&
            names_an_allocating_pool(module, load<std::uintptr_t>(type + word))) {
            any = hook_table(at + 2 * word, constants) || any;
        }
    }
    return any;
}

}  // namespace

void consider_for_arrow(const Module& module) {
    // A fork in the middle leaves the flag set in the child, which then hooks nothing more.
    if (module.is_executable() || !find_symbol(*module.map, "_ZN5arrow19default_memory_poolEv") ||
        hooking.exchange(true, std::memory_order_acquire)) {
        return;
    }
    if (!has_known_layout(*module.map) || !hook_pools(module)) {
        report_limitation(wire::UnknownArrow);
    }
    hooking.store(false, std::memory_order_release);
}

}  // namespace memtide::probe
