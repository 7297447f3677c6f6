#include "probe/real_functions.hpp"

#include <dlfcn.h>

#include <type_traits>

#include "probe/bits.hpp"
#include "probe/thread_state.hpp"

// Before glibc 2.34 it is in a library that the job may not have.
#pragma weak dlsym

namespace memtide::probe {
namespace {

Module replacement;
/// TBB keeps malloc in one library and its heap in another.
Module backend;
std::size_t (*usable_size)(void*) = nullptr;
std::size_t header_size = 0;
bool sanitized = false;

Symbol next_function(const char* name) {
    // dlsym would give an injected probe libc's malloc, or the executable's stub that leads back to the hook. That of
    // an old glibc allocates from the job's heap.
    if (is_injected || has_old_glibc()) {
        const Symbol symbol = definition_behind_probe(name).symbol;
        return symbol.indirect ? Symbol{reinterpret_cast<std::uintptr_t (*)()>(symbol.address)()} : symbol;
    }
    return {address_of(dlsym(RTLD_NEXT, name))};
}

/// False if dlsym itself has come back into a hook, which it does only to report a failure.
bool resolve() {
    if (this_thread.resolving) {
        return false;
    }
    const ScopedFlag resolving(this_thread.resolving);
    const ProbeScope scope;
    const auto find = [](auto& function, const char* name) { next_function(name).assign_to(function); };
    find(real.mmap, "mmap");
    find(real.munmap, "munmap");
    find(real.mremap, "mremap");
    find(real.sbrk, "sbrk");
    find(real.free, "free");
    find(real.malloc, "malloc");
    find(real.calloc, "calloc");
    find(real.realloc, "realloc");
    find(real.posix_memalign, "posix_memalign");
    find(real.aligned_alloc, "aligned_alloc");
    find(real.memalign, "memalign");
    find(real.valloc, "valloc");
    find(real.pvalloc, "pvalloc");
    return true;
}

template <auto Entry, class Result, class... Arguments>
Result first_call(Arguments... arguments) {
    if (resolve()) {
        return (real.*Entry)(arguments...);
    }
    if constexpr (std::is_same_v<Result, int>) {
        return ENOMEM;
    } else {
        return Result();
    }
}

}  // namespace

constinit RealFunctions real{
    first_call<&RealFunctions::malloc>,         first_call<&RealFunctions::free>,
    first_call<&RealFunctions::calloc>,         first_call<&RealFunctions::realloc>,
    first_call<&RealFunctions::posix_memalign>, first_call<&RealFunctions::aligned_alloc>,
    first_call<&RealFunctions::memalign>,       first_call<&RealFunctions::valloc>,
    first_call<&RealFunctions::pvalloc>,        first_call<&RealFunctions::mmap>,
    first_call<&RealFunctions::munmap>,         first_call<&RealFunctions::mremap>,
    first_call<&RealFunctions::sbrk>,
};

void identify_allocator() {
    resolve();
    const Module owner = Module::containing(reinterpret_cast<std::uintptr_t>(real.malloc));
    if (!owner) {
        return;
    }
    constexpr const char* of_every_sanitizer = "__sanitizer_get_allocated_size";
    sanitized = find_symbol(*owner.map, of_every_sanitizer) || find_symbol(first_module(), of_every_sanitizer);
    // Only the allocator's own function understands its blocks.
    find_symbol(*owner.map, "malloc_usable_size").assign_to(usable_size);
    if (is_libc(*owner.map)) {
        header_size = sizeof(std::size_t);
    } else {
        replacement = owner;
        for (const link_map* module = owner.map; module != nullptr && !backend; module = module->l_next) {
            backend = Module::containing(find_symbol(*module, "scalable_malloc").address);
        }
    }
}

bool has_sanitizer() {
    return sanitized;
}

const Module& replacement_allocator() {
    return replacement;
}

bool is_inside_allocator(std::uintptr_t instruction) {
    return replacement.contains(instruction) || backend.contains(instruction);
}

std::size_t heap_footprint(void* block, std::size_t requested) {
    return usable_size != nullptr ? usable_size(block) + header_size : requested;
}

}  // namespace memtide::probe
