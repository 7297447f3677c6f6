#include "record/inject/target_runtime.hpp"

#include <pthread.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <cstring>

#include "model/text.hpp"
#include "wire/rendezvous.hpp"

namespace memtide::record {
namespace {

using system::RemoteModule;

/// glibc keeps it just before sigaction.
std::uint64_t find_restorer(const system::RemoteMemory& memory, const RemoteModule& libc) {
    constexpr std::string_view mov_15_to_rax_and_syscall("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9);
    constexpr std::uint64_t reach = 8 * kib;
    const std::uint64_t start = libc.find("sigaction").address - reach;
    const std::vector<char> code = memory.read_array<char>(start, 2 * reach);
    const std::size_t found = std::string_view(code.data(), code.size()).find(mov_15_to_rax_and_syscall);
    return found == std::string_view::npos ? 0 : start + found;
}

__pthread_mutex_s mutex_at(std::span<const char> state, std::size_t offset) {
    __pthread_mutex_s mutex{};
    std::memcpy(&mutex, &state[offset], sizeof mutex);
    return mutex;
}

/// How many modules have ever been loaded, which follows the loader's three locks. 0 if those are not found.
std::uint64_t count_of_loads(std::span<const char> state) {
    constexpr std::size_t lock = sizeof(pthread_mutex_t);
    std::uint64_t count = 0;
    for (std::size_t offset = 0; offset + 3 * lock + sizeof count <= state.size(); offset += alignof(pthread_mutex_t)) {
        const auto is_lock = [&](std::size_t index) {
            return mutex_at(state, offset + index * lock).__kind == PTHREAD_MUTEX_RECURSIVE;
        };
        if (is_lock(0) && is_lock(1) && is_lock(2)) {
            std::memcpy(&count, &state[offset + 3 * lock], sizeof count);
            break;
        }
    }
    return count;
}

}  // namespace

TargetRuntime::TargetRuntime(const system::RemoteMemory& memory, const RemoteModule::Place& loader)
    : memory_(memory), loader_(memory, loader), loader_state_(loader_.find("_rtld_global")) {}

TargetRuntime::Modules TargetRuntime::modules() const {
    // A library that is unloaded and loaded again usually leaves the list as it was.
    Modules modules{.hash = count_of_loads(read_loader_state())};
    for (const RemoteModule::Place& place : list_modules(memory_, loader_)) {
        const std::string path = memory_.read_text(place.name, 1024);
        boost::hash_combine(modules.hash, path);
        boost::hash_combine(modules.hash, place.dynamic);
        if (!modules.probe && base_name(path).starts_with(wire::probe_stem)) {
            const std::uint64_t entry = memory_.read<Elf64_Ehdr>(place.bias).value_or(Elf64_Ehdr{}).e_entry;
            modules.probe = {entry != 0 ? place.bias + entry : 0, base_name(path) != wire::injected_probe};
        }
    }
    return modules;
}

std::optional<TargetRuntime::Libc> TargetRuntime::libc() const {
    Libc libc{.loader = loader_state_.address};
    const auto places = list_modules(memory_, loader_);
    // Only what comes before libc can have replaced malloc, and none of that is ever unloaded.
    for (const RemoteModule::Place& place : places) {
        const RemoteModule module(memory_, place);
        if (module.find("gnu_get_libc_version")) {
            libc.own = place.dynamic;
            libc.dlopen =
                loader_.find("_dl_find_object") || module.find("_dl_find_object") ? module.find("dlopen") : Symbol{};
            libc.syscall = module.find("syscall");
            libc.lock_streams = module.find("_IO_list_lock");
            libc.unlock_streams = module.find("_IO_list_unlock");
            libc.restorer = find_restorer(memory_, module);
            libc.errno_offset = module.thread_local_offset("errno");
            libc.dlerror_offset = module.thread_local_offset("__libc_dlerror_result");
            return libc;
        }
        if (const Symbol malloc = module.find("malloc"); malloc && &place == &places.front()) {
            libc.executable_has_malloc = true;
        } else if (malloc) {
            libc.allocators.push_back(malloc.address);
        }
    }
    return std::nullopt;
}

std::vector<char> TargetRuntime::read_loader_state() const {
    return memory_.read_array<char>(loader_state_.address, std::min<std::size_t>(loader_state_.size, mib));
}

std::vector<int> TargetRuntime::loader_lock_holders() const {
    // Their places differ between versions, but a recursive mutex that is held is plain to see.
    const std::vector<char> state = read_loader_state();
    std::vector<int> holders;
    for (std::size_t offset = 0; offset + sizeof(pthread_mutex_t) <= state.size(); offset += alignof(pthread_mutex_t)) {
        const __pthread_mutex_s mutex = mutex_at(state, offset);
        if ((mutex.__lock == 1 || mutex.__lock == 2) && mutex.__count > 0 && mutex.__owner > 0 && mutex.__nusers == 1 &&
            mutex.__kind == PTHREAD_MUTEX_RECURSIVE) {
            holders.push_back(mutex.__owner);
        }
    }
    return holders;
}

}  // namespace memtide::record
