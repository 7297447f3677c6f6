#include "system/elf/remote_module.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>

#include "system/proc/kernel_text.hpp"
#include "system/proc/page_set.hpp"

namespace memtide::system {
namespace {

// The process may hold anything, so every walk has a bound.
constexpr std::size_t most_dynamic_entries = 1000;
constexpr std::uint32_t most_candidates = 100'000;
constexpr std::size_t most_modules = 20'000;

std::uint64_t auxiliary_value(std::string_view vector, std::uint64_t type) {
    for (Elf64_auxv_t entry{}; vector.size() >= sizeof entry; vector.remove_prefix(sizeof entry)) {
        std::memcpy(&entry, vector.data(), sizeof entry);
        if (entry.a_type == type) {
            return entry.a_un.a_val;
        }
    }
    return 0;
}

}  // namespace

RemoteModule::RemoteModule(const RemoteMemory& memory, const Place& place) : memory_(memory), bias_(place.bias) {
    while (dynamic_.size() < most_dynamic_entries) {
        const auto entry = memory.read<Elf64_Dyn>(place.dynamic + dynamic_.size() * sizeof(Elf64_Dyn));
        if (!entry || entry->d_tag == DT_NULL) {
            break;
        }
        dynamic_.push_back(*entry);
    }
}

std::uint64_t RemoteModule::value_of(std::int64_t tag) const {
    const auto found = std::ranges::find(dynamic_, tag, &Elf64_Dyn::d_tag);
    return found == dynamic_.end() ? 0 : found->d_un.d_val;
}

std::uint64_t RemoteModule::address_of(std::int64_t tag) const {
    // The loader relocates these entries in place, unless the section is read-only. A vDSO may be linked for an address
    // beyond those of programs.
    constexpr std::uint64_t end_of_user_space = 1ULL << 56U;
    const std::uint64_t value = value_of(tag);
    return value != 0 && (value < bias_ || value >= end_of_user_space) ? value + bias_ : value;
}

std::optional<Elf64_Sym> RemoteModule::look_up(std::string_view name) const {
    const auto word = [&](std::uint64_t table, std::uint64_t index) {
        return memory_.read<std::uint32_t>(table + 4 * index);
    };
    const auto defined_at = [&](std::uint64_t index) {
        const auto symbol = memory_.read<Elf64_Sym>(address_of(DT_SYMTAB) + index * sizeof(Elf64_Sym));
        return symbol && symbol->st_shndx != SHN_UNDEF &&
                       memory_.read_text(address_of(DT_STRTAB) + symbol->st_name, name.size() + 1) == name
                   ? symbol
                   : std::nullopt;
    };
    const std::uint64_t table = address_of(DT_GNU_HASH);
    const std::uint32_t bucket_count = word(table, 0).value_or(0);
    if (bucket_count == 0) {
        const std::uint32_t count = std::min(word(address_of(DT_HASH), 1).value_or(0), most_candidates);
        std::optional<Elf64_Sym> found;
        for (std::uint32_t index = 1; index < count && !found; ++index) {
            found = defined_at(index);
        }
        return found;
    }
    std::uint32_t hash = 5381;
    for (const unsigned char letter : name) {
        hash = hash * 33 + letter;
    }
    const std::uint64_t buckets = table + 16 + 8ULL * word(table, 2).value_or(0);
    const std::uint64_t first = word(buckets, hash % bucket_count).value_or(0);
    const std::uint64_t first_hashed = word(table, 1).value_or(0);
    for (std::uint64_t index = first; first != 0 && index < first + most_candidates; ++index) {
        if (const auto found = defined_at(index)) {
            return found;
        }
        if (word(buckets, bucket_count + index - first_hashed).value_or(1) % 2 == 1) {
            break;
        }
    }
    return std::nullopt;
}

RemoteModule::Symbol RemoteModule::find(std::string_view name) const {
    const auto symbol = look_up(name);
    return symbol ? Symbol{bias_ + symbol->st_value, symbol->st_size} : Symbol{};
}

std::optional<std::int64_t> RemoteModule::thread_local_offset(std::string_view name) const {
    const auto symbol = look_up(name);
    const std::size_t count = std::min<std::size_t>(value_of(DT_RELASZ) / sizeof(Elf64_Rela), most_candidates);
    // The loader has filled in the offset of the module's private variables, which gives that of its block.
    for (const Elf64_Rela& relocation : memory_.read_array<Elf64_Rela>(address_of(DT_RELA), count)) {
        const auto filled = relocation.r_info == R_X86_64_TPOFF64
                                ? memory_.read<std::int64_t>(bias_ + relocation.r_offset)
                                : std::nullopt;
        if (symbol && filled) {
            return *filled - relocation.r_addend + static_cast<std::int64_t>(symbol->st_value);
        }
    }
    return std::nullopt;
}

std::optional<RemoteModule::Place> find_loader(const Proc& proc, Pid thread, const RemoteMemory& memory) {
    const std::string vector = read_text(proc.path(thread, "auxv")).value_or("");
    std::uint64_t base = auxiliary_value(vector, AT_BASE);
    if (base == 0) {
        // The loader was run as the program.
        base = auxiliary_value(vector, AT_PHDR) / page_size * page_size;
    }
    const auto header = memory.read<Elf64_Ehdr>(base).value_or(Elf64_Ehdr{});
    for (const Elf64_Phdr& segment : memory.read_array<Elf64_Phdr>(base + header.e_phoff, header.e_phnum)) {
        if (segment.p_type == PT_DYNAMIC) {
            return RemoteModule::Place{.bias = base, .dynamic = base + segment.p_vaddr};
        }
    }
    return std::nullopt;
}

std::vector<RemoteModule::Place> list_modules(const RemoteMemory& memory, const RemoteModule& loader) {
    static_assert(offsetof(link_map, l_next) == offsetof(RemoteModule::Place, next));
    std::vector<RemoteModule::Place> places;
    std::uint64_t next =
        memory.read<std::uint64_t>(loader.find("_r_debug").address + offsetof(r_debug, r_map)).value_or(0);
    while (next != 0 && places.size() < most_modules) {
        const auto place = memory.read<RemoteModule::Place>(next);
        if (!place) {
            break;
        }
        next = places.emplace_back(*place).next;
    }
    return places;
}

}  // namespace memtide::system
