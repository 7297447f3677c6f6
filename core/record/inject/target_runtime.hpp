#pragma once

#include "system/elf/remote_module.hpp"

namespace memtide::record {

/// What an injection has to know of a process's loader and C library. Addresses are 0 where it lacks the thing.
class TargetRuntime {
public:
    using Symbol = system::RemoteModule::Symbol;

    struct Probe {
        /// 0 in one that is too old to have it.
        std::uint64_t entry = 0;
        bool preloaded = false;
    };
    struct Modules {
        /// Changes when one is loaded or unloaded.
        std::uint64_t hash = 0;
        std::optional<Probe> probe;
    };
    struct Libc {
        /// An address in each of libc, the loader and the libraries that replace malloc.
        std::uint64_t own = 0;
        std::uint64_t loader = 0;
        std::vector<std::uint64_t> allocators;
        bool executable_has_malloc = false;

        Symbol dlopen;
        Symbol syscall;
        /// fork() takes this lock too.
        Symbol lock_streams;
        Symbol unlock_streams;
        /// Code that calls rt_sigreturn.
        std::uint64_t restorer = 0;
        std::optional<std::int64_t> errno_offset;
        std::optional<std::int64_t> dlerror_offset;

        bool is_usable() const { return dlopen && lock_streams && unlock_streams && restorer != 0 && errno_offset; }
    };

    TargetRuntime(const system::RemoteMemory& memory, const system::RemoteModule::Place& loader);

    const system::RemoteMemory& memory() const { return memory_; }
    Modules modules() const;
    /// Nothing while the loader is still starting the program.
    std::optional<Libc> libc() const;

    bool is_loader_lock(std::uint64_t address) const { return loader_state_.contains(address); }
    /// The threads that hold one of the loader's locks, as the process numbers them.
    std::vector<int> loader_lock_holders() const;

private:
    std::vector<char> read_loader_state() const;

    const system::RemoteMemory& memory_;
    system::RemoteModule loader_;
    Symbol loader_state_;
};

}  // namespace memtide::record
