#include "probe/unwind/loader_list.hpp"

#include <sys/auxv.h>
#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "probe/bits.hpp"
#include "probe/readable.hpp"
#include "probe/system_calls.hpp"
#include "probe/thread_state.hpp"
#include "probe/word_cache.hpp"

// musl lacks it. A strong reference would also make the probe need glibc's loader by name.
#pragma weak _r_debug

// The list has a fixed head, from the executable to libc and the loader, which is read directly. Another thread's
// dlclose may free any later entry, and unmap its module, at any moment. So those are read only through the kernel,
// and believed only while the entry before them points back.

namespace memtide::probe {
namespace {

constexpr int most_walks = 4;
constexpr int most_modules = 20'000;

struct DirectReader {
    static bool copy(void* destination, std::uintptr_t source, std::size_t size) {
        if (!is_readable(source / page_size * page_size) || !is_readable((source + size - 1) / page_size * page_size)) {
            return false;
        }
        std::memcpy(destination, reinterpret_cast<const void*>(source), size);
        return true;
    }
};

class KernelReader {
public:
    bool copy(void* destination, std::uintptr_t source, std::size_t size) const {
        const iovec to{destination, size};
        const iovec from{reinterpret_cast<void*>(source), size};
        return system_call(SYS_process_vm_readv, thread_, &to, 1UL, &from, 1UL, 0UL) == static_cast<long>(size);
    }

    std::optional<link_map> entry(const link_map* map) const {
        link_map entry{};
        return copy(&entry, address_of(map), sizeof entry) ? std::optional(entry) : std::nullopt;
    }

    /// The second reading shows that the memory did not pass to another entry in between.
    std::optional<link_map> listed_entry(const link_map* map) const {
        const auto first = entry(map);
        const auto previous = first ? entry(first->l_prev) : std::nullopt;
        const auto second = previous && previous->l_next == map ? entry(map) : std::nullopt;
        return second && second->l_addr == first->l_addr && second->l_ld == first->l_ld ? second : std::nullopt;
    }

private:
    /// The process's own number stops working when its main thread exits.
    long thread_ = system_call(SYS_gettid);
};

/// Empty unless the program headers are those of `entry`, and cover the address.
template <class Reader>
Module module_around(std::uintptr_t address, const link_map* map, const link_map& entry, const Reader& reader) {
    Elf64_Ehdr header{};
    std::uintptr_t next = 0;
    std::size_t left = 0;
    if (map == _r_debug.r_map) {
        next = getauxval(AT_PHDR);
        left = getauxval(AT_PHNUM);
    } else if (reader.copy(&header, entry.l_addr, sizeof header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) {
        next = entry.l_addr + header.e_phoff;
        left = header.e_phnum;
    }
    // The kernel leaves the gap between an old loader's code and its data free, and libraries land in it.
    const bool is_loader = entry.l_addr == _r_debug.r_ldbase;
    Module module{.start = UINTPTR_MAX};
    while (left != 0) {
        // A few at a time, since the job's stack may be small.
        Elf64_Phdr room[12];
        const std::span segments(room, std::min(left, std::size(room)));
        if (!reader.copy(room, next, segments.size_bytes())) {
            return {};
        }
        for (const Elf64_Phdr& segment : segments) {
            const std::uintptr_t start = entry.l_addr + segment.p_vaddr;
            const bool after_gap = module.end != 0 && start > module.end + 2 * page_size;
            if (segment.p_type == PT_LOAD && !(is_loader && after_gap)) {
                module.start = std::min(module.start, start / page_size * page_size);
                module.end = std::max(module.end, start + segment.p_memsz);
            } else if (segment.p_type == PT_GNU_EH_FRAME) {
                module.eh_frame_header = start;
            } else if (segment.p_type == PT_DYNAMIC && start == address_of(entry.l_ld)) {
                module.map = map;
            }
        }
        next += segments.size_bytes();
        left -= segments.size();
    }
    return module && module.contains(address) ? module : Module{};
}

const link_map* end_of_fixed_head() {
    static constinit std::atomic<const link_map*> known{nullptr};
    const link_map* map = known.load(std::memory_order_relaxed);
    if (map != nullptr) {
        return map;
    }
    bool has_libc = false;
    bool has_loader = false;
    for (map = _r_debug.r_map; map->l_next != nullptr; map = map->l_next) {
        has_libc = has_libc || is_libc(*map);
        has_loader = has_loader || map->l_addr == _r_debug.r_ldbase;
        if (has_libc && has_loader) {
            break;
        }
    }
    known.store(map, std::memory_order_relaxed);
    return map;
}

Module search_fixed_head(std::uintptr_t address) {
    const link_map* const last = end_of_fixed_head();
    const link_map* nearest = nullptr;
    for (const link_map* map = _r_debug.r_map; map != nullptr; map = map == last ? nullptr : map->l_next) {
        if (map->l_addr <= address && (nearest == nullptr || map->l_addr > nearest->l_addr)) {
            nearest = map;
        }
    }
    return nearest != nullptr ? module_around(address, nearest, *nearest, DirectReader{}) : Module{};
}

/// Nothing if `map` is not in the list, or no longer.
std::optional<Module> examine(const link_map* map, std::uintptr_t address, const KernelReader& reader) {
    const auto entry = reader.listed_entry(map);
    return entry ? std::optional(module_around(address, map, *entry, reader)) : std::nullopt;
}

/// Nothing if the list changed on the way, and an empty module if the address is in none.
std::optional<Module> walk_tail(std::uintptr_t address, const KernelReader& reader) {
    const link_map* map = end_of_fixed_head();
    const link_map* nearest = nullptr;
    std::uintptr_t nearest_bias = 0;
    std::optional<link_map> entry = reader.entry(map);
    for (int count = 0; entry && entry->l_next != nullptr; ++count) {
        const link_map* previous = std::exchange(map, entry->l_next);
        entry = reader.entry(map);
        if (!entry || entry->l_prev != previous || count == most_modules) {
            return std::nullopt;
        }
        // Code nearly always comes before the dynamic section, which saves the rest of the walk.
        if (entry->l_addr <= address && address <= address_of(entry->l_ld)) {
            if (const auto module = examine(map, address, reader); !module || *module) {
                return module;
            }
        } else if (entry->l_addr <= address && entry->l_addr >= nearest_bias) {
            nearest = map;
            nearest_bias = entry->l_addr;
        }
    }
    // An entry that has been freed can look like the last.
    entry = entry ? reader.listed_entry(map) : std::nullopt;
    if (!entry || entry->l_next != nullptr) {
        return std::nullopt;
    }
    return nearest != nullptr ? examine(nearest, address, reader) : Module{};
}

/// Where modules were last seen. Each is examined before it is believed, so a stale or torn one costs only time.
class Sightings {
public:
    Module search(std::uintptr_t address) {
        const std::size_t count = std::min(added_.load(std::memory_order_relaxed), std::size(all_));
        for (Sighting& each : std::span(all_, count)) {
            if (address >= each.start.load(std::memory_order_relaxed) &&
                address < each.end.load(std::memory_order_relaxed)) {
                const link_map* map = each.map.load(std::memory_order_relaxed);
                if (const Module module = examine(map, address, KernelReader()).value_or(Module{})) {
                    return module;
                }
                each.end.store(0, std::memory_order_relaxed);
            }
        }
        return {};
    }

    void add(const Module& module) {
        Sighting& oldest = all_[added_.fetch_add(1, std::memory_order_relaxed) % std::size(all_)];
        oldest.map.store(module.map, std::memory_order_relaxed);
        oldest.start.store(module.start, std::memory_order_relaxed);
        oldest.end.store(module.end, std::memory_order_relaxed);
    }

private:
    struct Sighting {
        std::atomic<std::uintptr_t> start;
        std::atomic<std::uintptr_t> end;
        std::atomic<const link_map*> map;
    };

    Sighting all_[256]{};
    std::atomic<std::size_t> added_{0};
};

constinit Sightings sightings;
/// Return addresses in a JIT's code, each of which would cost a whole walk. Should a library later have a call at that
/// very address, its stacks are only shorter.
constinit WordCache<9, 0> in_no_module;

}  // namespace

bool has_loader_list() {
    return &_r_debug != nullptr;
}

Module search_loader_list(std::uintptr_t address) {
    const ProbeScope scope;
    if (const Module module = sightings.search(address)) {
        return module;
    }
    if (const Module module = search_fixed_head(address)) {
        return module;
    }
    const std::uint64_t hash = mix(0, address);
    if (in_no_module.find(hash)) {
        return {};
    }
    const KernelReader reader;
    for (int walk = 0; walk < most_walks; ++walk) {
        if (const auto module = walk_tail(address, reader)) {
            *module ? sightings.add(*module) : in_no_module.store(hash);
            return *module;
        }
    }
    return {};
}

}  // namespace memtide::probe
