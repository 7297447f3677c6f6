#pragma once

#include <link.h>

#include <cstdint>
#include <span>

namespace memtide::probe {

/// An executable or shared library in this process. Nothing here allocates or takes the loader's lock.
struct Module {
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    const link_map* map = nullptr;
    std::uintptr_t eh_frame_header = 0;

    /// False under a C library other than glibc, and if the probe cannot even find itself.
    static bool can_be_found();
    /// An empty module if the address is in none, as with code from a JIT.
    static Module containing(std::uintptr_t address);

    explicit operator bool() const { return map != nullptr; }
    bool contains(std::uintptr_t address) const { return address >= start && address < end; }
    bool is_executable() const { return *map->l_name == '\0'; }

    std::span<const Elf64_Phdr> segments() const;
    std::span<const std::uint8_t> build_id() const;
    /// Differs between two libraries that are loaded, one after the other, at the same address.
    std::uint64_t key() const;
};

struct Symbol {
    std::uintptr_t address = 0;
    std::uintptr_t size = 0;
    /// The address is that of a function which returns the real one.
    bool indirect = false;

    explicit operator bool() const { return address != 0; }
    template <class Pointer>
    void assign_to(Pointer& pointer) const {
        pointer = reinterpret_cast<Pointer>(address);
    }
};

bool has_glibc();
/// One before 2.35.
bool has_old_glibc();

/// An entry of the dynamic section, or 0.
std::uintptr_t dynamic_value(const link_map& module, Elf64_Sxword tag);
std::uintptr_t dynamic_address(const link_map& module, Elf64_Sxword tag);

/// Looks only at what the module itself defines. Unlike dlsym it works inside an allocator, sees libraries loaded
/// with RTLD_LOCAL, and leaves dlerror alone.
Symbol find_symbol(const link_map& module, const char* name);

bool is_libc(const link_map& module);

/// The executable, from which l_next leads to every library. Walk that list only while nothing can be unloaded.
const link_map& first_module();

/// Remembers the executable's path, which the loader does not keep, and which modules it started with. In a process
/// that is already `running`, that is only known of those up to libc. Call before any thread asks for a key.
void note_permanent_modules(bool running);
/// Like l_next, but only through the modules that can never be unloaded.
const link_map* next_permanent_module(const link_map& module);
const char* path_of(const Module& module);

}  // namespace memtide::probe
