#include "probe/next_definition.hpp"

#include <dlfcn.h>

#include "probe/bits.hpp"

// Before glibc 2.34 dlsym is in a library that the job may not have, and musl lacks the loader's list.
#pragma weak dlsym
#pragma weak _r_debug

namespace memtide::probe {

const link_map* own_module() {
    if (!has_old_glibc()) {
        return has_glibc() ? Module::containing(address_of(&is_injected)).map : nullptr;
    }
    // A search by address would make system calls there.
    const link_map* module = _r_debug.r_map;
    while (module != nullptr && module->l_ld != _DYNAMIC) {
        module = module->l_next;
    }
    return module;
}

Definition definition_behind_probe(const char* name, const link_map* (*next)(const link_map&)) {
    if (!has_glibc()) {
        return {{address_of(dlsym(RTLD_NEXT, name))}};
    }
    const link_map& start = is_injected ? first_module() : *own_module();
    for (const link_map* module = next(start); module != nullptr; module = next(*module)) {
        if (const Symbol symbol = find_symbol(*module, name)) {
            return {symbol, module};
        }
    }
    return {};
}

}  // namespace memtide::probe
