#pragma once

#include "probe/unwind/module.hpp"

namespace memtide::probe {

/// False under a C library other than glibc.
bool has_loader_list();

/// Does the work of _dl_find_object before glibc 2.35, without the loader's lock. As there, the module at `address`
/// must stay loaded, while any other may come and go. Empty also if the list never stood still long enough.
Module search_loader_list(std::uintptr_t address);

}  // namespace memtide::probe
