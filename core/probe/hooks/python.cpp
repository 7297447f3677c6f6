#include "probe/hooks/python.hpp"

#include <algorithm>
#include <span>

#include "probe/channel.hpp"
#include "probe/events.hpp"

namespace memtide::probe {
namespace {

using cpython::Allocator;

// The general hooks count a request whatever lies beneath them, and cover the call so that it is not counted again.

const Allocator& inner(void* context) {
    return *static_cast<const Allocator*>(context);
}

/// pymalloc rounds up to 16 bytes, and so does malloc after adding its header.
std::size_t footprint(std::size_t size) {
    return (size + (size > cpython::largest_small_object ? 8 : 0) + 15) / 16 * 16;
}

template <class Allocate>
[[gnu::noinline]] void* sampled(std::size_t size, Allocate allocate) {
    const double weight = take_sample(size);
    void* block = nullptr;
    {
        const ScopedFlag covered(this_thread.covered);
        block = allocate();
    }
    if (block != nullptr && weight > 0) {
        report_allocation(block, footprint(size), weight, wire::Source::Python);
    } else if (block == nullptr) {
        report_refusal(size);
    }
    return block;
}

template <class Allocate>
[[gnu::noinline]] void* counted(std::size_t size, Allocate allocate) {
    if (!passes(size)) {
        return sampled(size, allocate);
    }
    const ScopedFlag covered(this_thread.covered);
    return allocate();
}

void* general_malloc(void* context, std::size_t size) {
    return counted(size, [=] { return inner(context).malloc(inner(context).context, size); });
}

void* general_calloc(void* context, std::size_t count, std::size_t size) {
    return counted(count * size, [=] { return inner(context).calloc(inner(context).context, count, size); });
}

[[gnu::noinline]] void* watched_realloc(void* context, void* block, std::size_t size) {
    const auto resize = [=] {
        return counted(size, [=] { return inner(context).realloc(inner(context).context, block, size); });
    };
    return may_be_sampled(block) ? watched_resize(block, false, resize) : resize();
}

/// Lists and strings grow through here, so the fast path builds no closure: copying one stalls the processor.
void* general_realloc(void* context, void* block, std::size_t size) {
    if (may_be_sampled(block) || !passes(size)) [[unlikely]] {
        return watched_realloc(context, block, size);
    }
    const ScopedFlag covered(this_thread.covered);
    return inner(context).realloc(inner(context).context, block, size);
}

void general_free(void* context, void* block) {
    if (may_be_sampled(block)) [[unlikely]] {
        return watched_free(block, inner(context).free, inner(context).context, block);
    }
    inner(context).free(inner(context).context, block);
}

/// Directly above pymalloc a small request reaches no other hook, so it needs no cover and can end in a jump.
void* pymalloc_malloc(void* context, std::size_t size) {
    if (size - 1 < cpython::largest_small_object && passes(size)) [[likely]] {
        return inner(context).malloc(nullptr, size);
    }
    // passes() takes nothing off when it fails, so it may be asked again.
    return general_malloc(context, size);
}

// All below is touched only under the GIL, or before there are threads.

/// Every allocator that has been wrapped. Others may keep pointers to our hooks, so an entry never changes.
Allocator wrapped[8];
std::size_t wrapped_count = 0;
cpython::ArenaAllocator real_arenas;
bool uses_arenas = false;
bool hooked_before = false;

const Allocator* find_wrapped(const Allocator& allocator) {
    const auto known = std::span(wrapped, wrapped_count);
    const auto found = std::ranges::find(known, allocator);
    return found == known.end() ? nullptr : &*found;
}

/// What our hooks should sit on, or null if they are best left as they are.
const Allocator* choose_inner(const Allocator& top) {
    if (top.free == general_free) {
        return &inner(top.context);
    }
    const Allocator* known = find_wrapped(top);
    if (hooked_before) {
        // A newcomer with a context, such as tracemalloc, is a wrapper that passes its calls on to us.
        if (known == nullptr && top.context != nullptr) {
            return nullptr;
        }
        report_limitation(wire::PythonHooksReplaced);
    }
    if (known == nullptr && wrapped_count < std::size(wrapped)) {
        known = &(wrapped[wrapped_count++] = top);
    }
    return known;
}

void hook_domain(const Interpreter& python, cpython::AllocatorDomain domain) {
    Allocator top{};
    python.get_allocator(domain, &top);
    const Allocator* beneath = choose_inner(top);
    if (beneath == nullptr) {
        return;
    }
    const bool on_pymalloc = uses_arenas && beneath == wrapped && beneath->context == nullptr;
    const Allocator hooks{const_cast<Allocator*>(beneath), on_pymalloc ? pymalloc_malloc : general_malloc,
                          general_calloc, general_realloc, general_free};
    if (hooks != top) {
        python.set_allocator(domain, &hooks);
    }
}

/// An arena is counted as the objects inside it. The interpreter's stack of frames comes from here too.
void* allocate_arena(void* context, std::size_t size) {
    if (size >= cpython::smallest_arena && !uses_arenas) {
        uses_arenas = true;
        const ProbeScope scope;
        hook_python_objects(*supported_interpreter());
    }
    const ScopedFlag covered(this_thread.covered);
    return real_arenas.allocate(context, size);
}

}  // namespace

void hook_python_arenas(const Interpreter& python) {
    cpython::ArenaAllocator top{};
    python.get_arena_allocator(&top);
    // Anything else on top was put there over ours, and calls it.
    if (real_arenas.allocate == nullptr || top.allocate == real_arenas.allocate) {
        real_arenas = top;
        const cpython::ArenaAllocator hooks{top.context, allocate_arena, top.free};
        python.set_arena_allocator(&hooks);
    }
}

void hook_python_objects(const Interpreter& python) {
    // An interpreter with a GIL of its own could call an allocator that is half replaced.
    if (python.layout.minor >= 12 && python.newest_interpreter() != python.main_interpreter()) {
        return;
    }
    hook_python_arenas(python);
    hook_domain(python, cpython::MemDomain);
    hook_domain(python, cpython::ObjectDomain);
    hooked_before = true;
}

}  // namespace memtide::probe
