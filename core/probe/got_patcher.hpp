#pragma once

#include <link.h>

namespace memtide::probe {

/// Points a module's references to the hooked functions at the hooks, where they lead to the very function that the
/// hook calls. Call under the loader's lock. False if the loader is still relocating the module.
bool patch_module(const dl_phdr_info& module, bool several_mallocs);

}  // namespace memtide::probe
