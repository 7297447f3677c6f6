#include "probe/got_patcher.hpp"

#include <linux/futex.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "probe/bits.hpp"
#include "probe/real_functions.hpp"
#include "probe/system_calls.hpp"

namespace memtide::probe {
namespace {

using Address = std::uintptr_t;

struct Hook {
    Address address = 0;
    Address real = 0;
    bool is_heap = false;
};

/// Empty for a function that is to be left alone.
Hook hook_for(const char* name, const link_map& self) {
    const bool is_operator = starts_with(name, "_Zn") || starts_with(name, "_Zd");
    const Symbol own = *name != '_' || is_operator ? find_symbol(self, name) : Symbol{};
    if (!own || find_symbol(first_module(), name)) {
        return {};
    }
    const bool is_heap = is_operator || std::strstr(name, "alloc") != nullptr ||
                         std::strstr(name, "align") != nullptr || std::strcmp(name, "free") == 0;
    // The executable's calls to its own malloc cannot be caught, and blocks that it frees would look leaked.
    if (is_heap && find_symbol(first_module(), "malloc")) {
        return {};
    }
    const Address next = definition_behind_probe(name).symbol.address;
    // Those of the standard libraries end in malloc, realloc and free.
    const bool is_wrapper = is_operator || std::strcmp(name, "reallocarray") == 0;
    return next == 0 || (is_wrapper && !replacement_allocator().contains(next)) ? Hook{}
                                                                                : Hook{own.address, next, is_heap};
}

/// Has the kernel add 0 to the word, which fails instead of raising a signal.
bool is_writable(Address word) {
    std::uint32_t nobody_waits = 0;
    return system_call(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, 0L, word,
                       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

/// Opens one page of the module at a time, and leaves each as it found it.
class SlotWriter {
public:
    explicit SlotWriter(const dl_phdr_info& module) {
        for (const Elf64_Phdr& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
            if (segment.p_type == PT_GNU_RELRO) {
                relro_start_ = (module.dlpi_addr + segment.p_vaddr) / page_size * page_size;
                relro_end_ = module.dlpi_addr + segment.p_vaddr + segment.p_memsz;
            }
        }
    }
    SlotWriter(const SlotWriter&) = delete;
    SlotWriter& operator=(const SlotWriter&) = delete;
    ~SlotWriter() { close(); }

    void replace(Address slot, Address before, Address after) {
        if (const Address page = slot / page_size * page_size; page != page_) {
            close();
            page_ = page;
            writable_ = is_writable(slot);
            opened_ = !writable_ && slot >= relro_start_ && slot < relro_end_ &&
                      system_call(SYS_mprotect, page_, page_size, PROT_READ | PROT_WRITE) == 0;
        }
        if (writable_ || opened_) {
            std::atomic_ref(*reinterpret_cast<Address*>(slot)).compare_exchange_strong(before, after);
        }
    }

private:
    void close() const {
        if (opened_) {
            system_call(SYS_mprotect, page_, page_size, PROT_READ);
        }
    }

    Address relro_start_ = 0;
    Address relro_end_ = 0;
    Address page_ = 0;
    bool writable_ = false;
    bool opened_ = false;
};

struct Reference {
    Address slot;
    Address target;
    Hook hook;
    /// It leads to the module's own stub, which asks the loader at the first call.
    bool unbound;
};

template <class Visit>
void for_each_reference(const link_map& module, const link_map& self, Visit visit) {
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
            const Address slot = module.l_addr + relocation.r_offset;
            if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) || slot % 8 != 0) {
                continue;
            }
            const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
            if (const Hook hook = hook_for(names + symbol.st_name, self); hook.address != 0) {
                const auto target = load<Address>(slot);
                const bool own_definition = symbol.st_shndx != SHN_UNDEF && target == module.l_addr + symbol.st_value;
                visit(Reference{
                    slot, target, hook,
                    type == R_X86_64_JUMP_SLOT && !own_definition && Module::containing(target).map == &module});
            }
        }
    }
}

}  // namespace

bool patch_module(const dl_phdr_info& module, bool several_mallocs) {
    const std::span segments(module.dlpi_phdr, module.dlpi_phnum);
    const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (dynamic == segments.end()) {
        return true;
    }
    // A module is listed while it is being relocated, but found by address only afterwards.
    const Module found = Module::containing(module.dlpi_addr + dynamic->p_vaddr);
    const link_map& self = *Module::containing(address_of(&real)).map;
    if (!found || found.map == &self) {
        return static_cast<bool>(found);
    }
    // Under RTLD_DEEPBIND the loader would pick another malloc than ours. A module has to show that it does not.
    bool binds_as_we_do = !several_mallocs || found.is_executable();
    if (!binds_as_we_do) {
        for_each_reference(*found.map, self, [&](const Reference& each) {
            binds_as_we_do |= each.hook.is_heap && (each.target == each.hook.real || each.target == each.hook.address);
        });
    }
    SlotWriter writer(module);
    for_each_reference(*found.map, self, [&](const Reference& each) {
        if (each.target == each.hook.real || (each.unbound && (binds_as_we_do || !each.hook.is_heap))) {
            writer.replace(each.slot, each.target, each.hook.address);
        }
    });
    return true;
}

}  // namespace memtide::probe
