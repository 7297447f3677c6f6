#include "probe/got_patcher.hpp"

#include <sys/auxv.h>

#include <algorithm>
#include <atomic>

#include "probe/bits.hpp"
#include "probe/real_functions.hpp"
#include "probe/slots.hpp"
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

struct Reference {
    Address slot;
    Address target;
    Hook hook;
    /// It leads to the module's own stub, which asks the loader at the first call.
    bool unbound;
};

template <class Visit>
void for_each_reference(const link_map& module, const link_map& self, Visit visit) {
    for_each_slot(module, [&](const Slot& slot) {
        if (const Hook hook = hook_for(slot.name, self); hook.address != 0) {
            visit(Reference{slot.address, slot.target(), hook, slot.is_unbound(module)});
        }
    });
}

}  // namespace

bool patch_module(const dl_phdr_info& module, bool several_mallocs) {
    const std::span segments(module.dlpi_phdr, module.dlpi_phnum);
    const auto dynamic = std::ranges::find(segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    // An old loader's own data lies apart from its code, where it is never found by address.
    if (dynamic == segments.end() || (has_old_glibc() && module.dlpi_addr == getauxval(AT_BASE))) {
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
    SlotWriter writer(module.dlpi_addr, segments);
    // An old loader shows a module too soon, and could make its page read-only in the middle of a write.
    if (has_old_glibc() && writer.awaits_protection()) {
        return false;
    }
    for_each_reference(*found.map, self, [&](const Reference& each) {
        if (each.target == each.hook.real || (each.unbound && (binds_as_we_do || !each.hook.is_heap))) {
            writer.replace(each.slot, each.target, each.hook.address);
        }
    });
    return true;
}

}  // namespace memtide::probe
