#pragma once

#include <atomic>

#include "probe/unwind/module.hpp"

#define MEMTIDE_HOOK extern "C" [[gnu::visibility("default")]]

namespace memtide::probe {

/// Each kind of library defines it.
extern const bool is_injected;

/// The entry of the library that this code is in. Null under a C library other than glibc.
const link_map* own_module();

struct Definition {
    Symbol symbol;
    const link_map* module = nullptr;
};
/// The first that comes after a preloaded probe, or for an injected one, after the executable.
Definition definition_behind_probe(const char* name, const link_map* (*next)(const link_map&) = next_permanent_module);

/// The function that a hook stands in front of.
template <class Signature>
class NextFunction {
public:
    explicit constexpr NextFunction(const char* name) : name_(name) {}

    /// Null if it has not been looked up. For a hook that an allocator may call before the loader is ready.
    Signature* if_known() const { return function_.load(std::memory_order_relaxed); }

    Signature* get() {
        if (if_known() == nullptr) {
            function_.store(reinterpret_cast<Signature*>(definition_behind_probe(name_).symbol.address),
                            std::memory_order_relaxed);
        }
        return if_known();
    }

private:
    const char* name_;
    std::atomic<Signature*> function_{nullptr};
};

}  // namespace memtide::probe
