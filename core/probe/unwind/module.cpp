#include "probe/unwind/module.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <climits>

#include "probe/bits.hpp"
#include "probe/system_calls.hpp"
#include "probe/unwind/loader_list.hpp"

namespace memtide::probe {

/// glibc's dl_find_object on x86-64, which headers before 2.35 lack.
struct FoundObject {
    std::uint64_t flags;
    std::uintptr_t start;
    std::uintptr_t end;
    const link_map* map;
    std::uintptr_t eh_frame_header;
    std::uint64_t reserved[7];
};
/// Weak, since musl and an older glibc would refuse to start a program whose preloaded library needs it.
[[gnu::weak]] int find_object(std::uintptr_t address, FoundObject* found) asm("_dl_find_object");

namespace {

char executable_path[PATH_MAX];
const link_map* last_at_start = nullptr;

std::span<const std::uint8_t> build_id_in_notes(std::uintptr_t next, std::uintptr_t end) {
    const auto padded = [](std::uintptr_t size) { return (size + 3) / 4 * 4; };
    while (next + sizeof(Elf64_Nhdr) <= end) {
        const auto note = load<Elf64_Nhdr>(next);
        const std::uintptr_t description = next + sizeof note + padded(note.n_namesz);
        next = description + padded(note.n_descsz);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && next <= end && note.n_descsz <= 64) {
            return {reinterpret_cast<const std::uint8_t*>(description), note.n_descsz};
        }
    }
    return {};
}

struct SymbolTables {
    const Elf64_Sym* symbols = nullptr;
    const char* names = nullptr;
    const std::uint32_t* gnu_hash = nullptr;
    const std::uint32_t* sysv_hash = nullptr;
    const Elf64_Half* versions = nullptr;

    explicit SymbolTables(const link_map& module) {
        Symbol{dynamic_address(module, DT_SYMTAB)}.assign_to(symbols);
        Symbol{dynamic_address(module, DT_STRTAB)}.assign_to(names);
        Symbol{dynamic_address(module, DT_GNU_HASH)}.assign_to(gnu_hash);
        Symbol{gnu_hash != nullptr && gnu_hash[0] != 0 ? 0 : dynamic_address(module, DT_HASH)}.assign_to(sysv_hash);
        Symbol{dynamic_address(module, DT_VERSYM)}.assign_to(versions);
    }

    /// Of a function with several versions, all but one are kept only for old programs.
    bool is_superseded(std::uint32_t index) const {
        constexpr Elf64_Half hidden = 0x8000;
        return versions != nullptr && (versions[index] & hidden) != 0;
    }

    /// The indices of the symbols that could have this name.
    std::pair<std::uint32_t, std::uint32_t> candidates(const char* name) const {
        if (gnu_hash == nullptr || gnu_hash[0] == 0) {
            return {0, sysv_hash == nullptr ? 0 : sysv_hash[1]};
        }
        std::uint32_t hash = 5381;
        for (; *name != '\0'; ++name) {
            hash = hash * 33 + static_cast<unsigned char>(*name);
        }
        const std::uint32_t bucket_count = gnu_hash[0];
        const std::uint32_t first_hashed = gnu_hash[1];
        const std::uint32_t* buckets = gnu_hash + 4 + 2 * gnu_hash[2];
        const std::uint32_t first = buckets[hash % bucket_count];
        if (first == 0 || first < first_hashed) {
            return {0, 0};
        }
        std::uint32_t last = first;
        while ((buckets[bucket_count + last - first_hashed] & 1U) == 0) {
            ++last;
        }
        return {first, last + 1};
    }
};

}  // namespace

bool Module::can_be_found() {
    return &find_object != nullptr || (has_old_glibc() && containing(address_of(executable_path)));
}

bool has_glibc() {
    return &find_object != nullptr || has_loader_list();
}

bool has_old_glibc() {
    return &find_object == nullptr && has_loader_list();
}

Module Module::containing(std::uintptr_t address) {
    if (&find_object == nullptr) [[unlikely]] {
        return search_loader_list(address);
    }
    FoundObject found;
    return find_object(address, &found) == 0 ? Module{found.start, found.end, found.map, found.eh_frame_header}
                                             : Module{};
}

std::span<const Elf64_Phdr> Module::segments() const {
    // For an executable with gaps, `start` is that of one segment only; its headers are known from the kernel.
    if (is_executable()) {
        return {reinterpret_cast<const Elf64_Phdr*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)};
    }
    const auto header = load<Elf64_Ehdr>(start);
    if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr) > page_size) {
        return {};
    }
    return {reinterpret_cast<const Elf64_Phdr*>(start + header.e_phoff), header.e_phnum};
}

std::span<const std::uint8_t> Module::build_id() const {
    const auto is_loaded = [&](const Elf64_Phdr& notes) {
        return std::ranges::any_of(segments(), [&](const Elf64_Phdr& segment) {
            return segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 && notes.p_vaddr >= segment.p_vaddr &&
                   notes.p_vaddr + notes.p_filesz <= segment.p_vaddr + segment.p_filesz;
        });
    };
    for (const Elf64_Phdr& segment : segments()) {
        if (segment.p_type == PT_NOTE && is_loaded(segment)) {
            const std::uintptr_t notes = map->l_addr + segment.p_vaddr;
            if (const auto id = build_id_in_notes(notes, notes + segment.p_filesz); !id.empty()) {
                return id;
            }
        }
    }
    return {};
}

std::uint64_t Module::key() const {
    const auto id = build_id();
    const char* path = path_of(*this);
    return mix_bytes(mix_bytes(eh_frame_header - map->l_addr, path, std::strlen(path)), id.data(), id.size());
}

std::uintptr_t dynamic_value(const link_map& module, Elf64_Sxword tag) {
    for (const Elf64_Dyn* entry = module.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == tag) {
            return entry->d_un.d_val;
        }
    }
    return 0;
}

std::uintptr_t dynamic_address(const link_map& module, Elf64_Sxword tag) {
    // The loader relocates these entries in place, unless the section is read-only. A vDSO may be linked for any
    // address, so the reading is taken that lies nearer to the section.
    const std::uintptr_t value = dynamic_value(module, tag);
    const auto distance = [section = address_of(module.l_ld)](std::uintptr_t address) {
        return std::min(address - section, section - address);
    };
    // Both readings can lie within a program that is loaded at a low address, as under valgrind.
    constexpr std::uintptr_t largest_module = 1ULL << 32U;
    const bool is_in_module = value >= module.l_addr && distance(value) < largest_module;
    return value == 0 || is_in_module || distance(value) <= distance(value + module.l_addr) ? value
                                                                                            : value + module.l_addr;
}

Symbol find_symbol(const link_map& module, const char* name) {
    const SymbolTables tables(module);
    if (tables.symbols == nullptr || tables.names == nullptr) {
        return {};
    }
    for (auto [index, end] = tables.candidates(name); index < end; ++index) {
        const Elf64_Sym& symbol = tables.symbols[index];
        if (symbol.st_shndx != SHN_UNDEF && !tables.is_superseded(index) &&
            std::strcmp(tables.names + symbol.st_name, name) == 0) {
            return {module.l_addr + symbol.st_value, symbol.st_size, ELF64_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC};
        }
    }
    return {};
}

bool is_libc(const link_map& module) {
    return static_cast<bool>(find_symbol(module, "gnu_get_libc_version"));
}

const link_map& first_module() {
    const link_map* module = Module::containing(address_of(executable_path)).map;
    while (module->l_prev != nullptr) {
        module = module->l_prev;
    }
    return *module;
}

const link_map* next_permanent_module(const link_map& module) {
    return &module == last_at_start ? nullptr : module.l_next;
}

void note_permanent_modules(bool running) {
    const link_map* last = &first_module();
    while (last->l_next != nullptr && !(running && is_libc(*last))) {
        last = last->l_next;
    }
    last_at_start = last;
    system_call(SYS_readlink, "/proc/self/exe", executable_path, sizeof executable_path - 1);
}

const char* path_of(const Module& module) {
    return module.is_executable() ? executable_path : module.map->l_name;
}

}  // namespace memtide::probe
