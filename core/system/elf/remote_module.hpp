#pragma once

#include <elf.h>

#include "system/proc/remote_memory.hpp"

namespace memtide::system {

/// A program or library in another process. It is read from memory, since its file may have been replaced by an
/// upgrade, or be another one in our mount namespace.
class RemoteModule {
public:
    /// An entry of the loader's list.
    struct Place {
        std::uint64_t bias = 0;
        std::uint64_t name = 0;
        std::uint64_t dynamic = 0;
        std::uint64_t next = 0;
    };
    struct Symbol {
        std::uint64_t address = 0;
        std::uint64_t size = 0;

        explicit operator bool() const { return address != 0; }
        bool contains(std::uint64_t other) const { return other - address < size; }
    };

    RemoteModule(const RemoteMemory& memory, const Place& place);

    /// Only what the module itself defines.
    Symbol find(std::string_view name) const;
    /// Where one of its thread-local variables lies, from the thread pointer.
    std::optional<std::int64_t> thread_local_offset(std::string_view name) const;

private:
    std::uint64_t value_of(std::int64_t tag) const;
    std::uint64_t address_of(std::int64_t tag) const;
    std::optional<Elf64_Sym> look_up(std::string_view name) const;

    const RemoteMemory& memory_;
    std::uint64_t bias_;
    std::vector<Elf64_Dyn> dynamic_;
};

/// The dynamic loader. Nothing while an exec is under way.
std::optional<RemoteModule::Place> find_loader(const Proc& proc, Pid thread, const RemoteMemory& memory);

/// In the order in which they were loaded, the program first. Cut short or wrong while one is being unloaded.
std::vector<RemoteModule::Place> list_modules(const RemoteMemory& memory, const RemoteModule& loader);

}  // namespace memtide::system
