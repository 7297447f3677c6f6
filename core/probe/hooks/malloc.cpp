#include <malloc.h>

#include <cstdlib>

#include "probe/events.hpp"
#include "probe/real_functions.hpp"

using namespace memtide::probe;

namespace {

template <class Allocate>
[[gnu::always_inline]] inline void* hook(std::size_t size, Allocate allocate) {
    return passes(size) ? allocate() : sampled_allocation(size, memtide::wire::Source::Heap, allocate);
}

[[gnu::noinline]] int sampled_posix_memalign(void** result, std::size_t alignment, std::size_t size) {
    const double weight = take_sample(size);
    if (weight == 0 && sampling_ring() == nullptr) {
        return real.posix_memalign(result, alignment, size);
    }
    const int status = real.posix_memalign(result, alignment, size);
    report_outcome(status == 0 ? *result : nullptr, size, weight, memtide::wire::Source::Heap);
    return status;
}

}  // namespace

MEMTIDE_HOOK void* malloc(std::size_t size) noexcept {
    return hook(size, [=] { return real.malloc(size); });
}

MEMTIDE_HOOK void free(void* block) noexcept {
    if (may_be_sampled(block)) [[unlikely]] {
        return watched_free(block, real.free, block);
    }
    real.free(block);
}

MEMTIDE_HOOK void* calloc(std::size_t count, std::size_t size) noexcept {
    // If the product overflows, the call fails and nothing is reported.
    return hook(count * size, [=] { return real.calloc(count, size); });
}

MEMTIDE_HOOK void* realloc(void* block, std::size_t size) noexcept {
    const auto counted = [=] { return hook(size, [=] { return real.realloc(block, size); }); };
    return may_be_sampled(block) ? watched_resize(block, size == 0, counted) : counted();
}

// Not forwarded: glibc's would come back through realloc and be counted twice, while mimalloc's would not.
MEMTIDE_HOOK void* reallocarray(void* block, std::size_t count, std::size_t size) noexcept {
    std::size_t total = 0;
    if (__builtin_mul_overflow(count, size, &total)) {
        errno = ENOMEM;
        return nullptr;
    }
    // Through the symbol, since the executable may bring a realloc of its own.
    return realloc(block, total);
}

MEMTIDE_HOOK int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
    return passes(size) ? real.posix_memalign(result, alignment, size)
                        : sampled_posix_memalign(result, alignment, size);
}

MEMTIDE_HOOK void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
    return hook(size, [=] { return real.aligned_alloc(alignment, size); });
}

MEMTIDE_HOOK void* memalign(std::size_t alignment, std::size_t size) noexcept {
    return hook(size, [=] { return real.memalign(alignment, size); });
}

MEMTIDE_HOOK void* valloc(std::size_t size) noexcept {
    return hook(size, [=] { return real.valloc(size); });
}

MEMTIDE_HOOK void* pvalloc(std::size_t size) noexcept {
    return hook(size, [=] { return real.pvalloc(size); });
}
