#pragma once

#include <algorithm>

#include "probe/bits.hpp"
#include "probe/unwind/module.hpp"

// The words in which the loader tells a module where the symbols are that it uses.

namespace memtide::probe {

struct Slot {
    const char* name;
    std::uintptr_t address;
    bool is_for_calls;
    /// Where the module itself defines the symbol, or 0.
    std::uintptr_t own_definition;

    std::uintptr_t target() const { return load<std::uintptr_t>(address); }
    /// It leads to the module's own stub, which asks the loader at the first call.
    bool is_unbound(const link_map& module) const {
        return is_for_calls && target() != own_definition && Module::containing(target()).map == &module;
    }
};

template <class Visit>
void for_each_slot(const link_map& module, Visit visit) {
    const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic_address(module, DT_SYMTAB));
    const auto* names = reinterpret_cast<const char*>(dynamic_address(module, DT_STRTAB));
    const auto table = [&](Elf64_Sxword start, Elf64_Sxword size) {
        return std::span(reinterpret_cast<const Elf64_Rela*>(dynamic_address(module, start)),
                         dynamic_value(module, size) / sizeof(Elf64_Rela));
    };
    // The relative ones come first, and are most of them.
    const auto data = table(DT_RELA, DT_RELASZ);
    const std::size_t relative = std::min<std::size_t>(dynamic_value(module, DT_RELACOUNT), data.size());
    for (const auto relocations : {data.subspan(relative), table(DT_JMPREL, DT_PLTRELSZ)}) {
        for (const Elf64_Rela& relocation : relocations) {
            const auto type = ELF64_R_TYPE(relocation.r_info);
            const std::uintptr_t address = module.l_addr + relocation.r_offset;
            if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64) && address % 8 == 0) {
                const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
                visit(Slot{names + symbol.st_name, address, type == R_X86_64_JUMP_SLOT,
                           symbol.st_shndx != SHN_UNDEF ? module.l_addr + symbol.st_value : 0});
            }
        }
    }
}

/// Opens one page of the module at a time, and leaves each as it found it.
class SlotWriter {
public:
    SlotWriter(std::uintptr_t bias, std::span<const Elf64_Phdr> segments);
    SlotWriter(const SlotWriter&) = delete;
    SlotWriter& operator=(const SlotWriter&) = delete;
    ~SlotWriter() { close(); }

    /// False unless the slot had `before`, and could be written.
    bool replace(std::uintptr_t slot, std::uintptr_t before, std::uintptr_t after);
    /// The loader makes a module's relocated data read-only as its last step.
    bool awaits_protection() const;

private:
    void close() const;

    std::uintptr_t relro_start_ = 0;
    std::uintptr_t relro_end_ = 0;
    std::uintptr_t page_ = 0;
    bool writable_ = false;
    bool opened_ = false;
};

}  // namespace memtide::probe
