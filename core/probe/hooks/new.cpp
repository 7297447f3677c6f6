#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "probe/events.hpp"
#include "probe/real_functions.hpp"

// jemalloc, tcmalloc and mimalloc bring an operator new that does not call malloc. These hooks are in a probe of
// their own, so that other jobs keep the very operators that they were linked with.

using namespace memtide::probe;

namespace {

template <std::size_t Length>
struct Name {
    constexpr Name(const char (&literal)[Length]) { std::copy_n(literal, Length, text); }
    char text[Length]{};
};

struct NextOperator {
    /// 0 in a descendant that starts without any, and loads C++ libraries later.
    std::uintptr_t address = 0;
    /// If not, it ends in malloc or free, and is counted there.
    bool in_allocator = false;
};

NextOperator find_next(const char* name, const link_map* (*next)(const link_map&)) {
    const auto [symbol, module] = definition_behind_probe(name, next);
    return {symbol.address, module != nullptr && find_symbol(*module, "malloc")};
}

template <Name Mangled>
NextOperator next_operator() {
    // Threads that race here store the same values.
    static constinit std::atomic<bool> known{false};
    static constinit std::atomic<std::uintptr_t> address{0};
    static constinit std::atomic<bool> in_allocator{false};
    if (!known.load(std::memory_order_acquire)) [[unlikely]] {
        const NextOperator found = find_next(Mangled.text, next_permanent_module);
        in_allocator.store(found.in_allocator, std::memory_order_relaxed);
        address.store(found.address, std::memory_order_relaxed);
        known.store(true, std::memory_order_release);
    }
    return {address.load(std::memory_order_relaxed), in_allocator.load(std::memory_order_relaxed)};
}

/// What the standard library's operators do, until memory runs out.
void* plain_new(std::size_t size, const std::nothrow_t* /*tag*/ = nullptr) {
    return std::malloc(std::max<std::size_t>(size, 1));
}

void* plain_new(std::size_t size, std::align_val_t align, const std::nothrow_t* /*tag*/ = nullptr) {
    return memalign(static_cast<std::size_t>(align), std::max<std::size_t>(size, 1));
}

/// std::bad_alloc passes through these frames, which hold nothing that needs cleaning up.
template <Name Mangled, class... Rest>
void* hook_new(std::size_t size, Rest... rest) {
    NextOperator next = next_operator<Mangled>();
    if (next.address == 0) [[unlikely]] {
        if (void* block = plain_new(size, rest...)) {
            return block;
        }
        // Only a C++ runtime can call the new-handler and throw. The caller has brought one along.
        next = find_next(Mangled.text, [](const link_map& module) -> const link_map* { return module.l_next; });
    }
    const auto allocate = [=] {
        return reinterpret_cast<void* (*)(std::size_t, Rest...)>(next.address)(size, rest...);
    };
    return !next.in_allocator || passes(size) ? allocate()
                                              : sampled_allocation(size, memtide::wire::Source::Heap, allocate);
}

template <Name Mangled, class... Rest>
void hook_delete(void* block, Rest... rest) {
    const auto next = reinterpret_cast<void (*)(void*, Rest...)>(next_operator<Mangled>().address);
    if (next == nullptr) [[unlikely]] {
        return std::free(block);
    }
    may_be_sampled(block) ? watched_free(block, next, block, rest...) : next(block, rest...);
}

using Size = std::size_t;
using Align = std::align_val_t;
using NoThrow = const std::nothrow_t&;

}  // namespace

// <new> declares all of these with default visibility.
// clang-format off
void* operator new(Size size) { return hook_new<"_Znwm">(size); }
void* operator new[](Size size) { return hook_new<"_Znam">(size); }
void* operator new(Size size, NoThrow tag) noexcept { return hook_new<"_ZnwmRKSt9nothrow_t">(size, &tag); }
void* operator new[](Size size, NoThrow tag) noexcept { return hook_new<"_ZnamRKSt9nothrow_t">(size, &tag); }
void* operator new(Size size, Align align) { return hook_new<"_ZnwmSt11align_val_t">(size, align); }
void* operator new[](Size size, Align align) { return hook_new<"_ZnamSt11align_val_t">(size, align); }
void* operator new(Size size, Align align, NoThrow tag) noexcept {
    return hook_new<"_ZnwmSt11align_val_tRKSt9nothrow_t">(size, align, &tag);
}
void* operator new[](Size size, Align align, NoThrow tag) noexcept {
    return hook_new<"_ZnamSt11align_val_tRKSt9nothrow_t">(size, align, &tag);
}

void operator delete(void* block) noexcept { hook_delete<"_ZdlPv">(block); }
void operator delete[](void* block) noexcept { hook_delete<"_ZdaPv">(block); }
void operator delete(void* block, Size size) noexcept { hook_delete<"_ZdlPvm">(block, size); }
void operator delete[](void* block, Size size) noexcept { hook_delete<"_ZdaPvm">(block, size); }
void operator delete(void* block, NoThrow tag) noexcept { hook_delete<"_ZdlPvRKSt9nothrow_t">(block, &tag); }
void operator delete[](void* block, NoThrow tag) noexcept { hook_delete<"_ZdaPvRKSt9nothrow_t">(block, &tag); }
void operator delete(void* block, Align align) noexcept { hook_delete<"_ZdlPvSt11align_val_t">(block, align); }
void operator delete[](void* block, Align align) noexcept { hook_delete<"_ZdaPvSt11align_val_t">(block, align); }
void operator delete(void* block, Size size, Align align) noexcept {
    hook_delete<"_ZdlPvmSt11align_val_t">(block, size, align);
}
void operator delete[](void* block, Size size, Align align) noexcept {
    hook_delete<"_ZdaPvmSt11align_val_t">(block, size, align);
}
void operator delete(void* block, Align align, NoThrow tag) noexcept {
    hook_delete<"_ZdlPvSt11align_val_tRKSt9nothrow_t">(block, align, &tag);
}
void operator delete[](void* block, Align align, NoThrow tag) noexcept {
    hook_delete<"_ZdaPvSt11align_val_tRKSt9nothrow_t">(block, align, &tag);
}
// clang-format on
