#pragma once

#include <sys/types.h>

#include <cstddef>

#include "probe/next_definition.hpp"

namespace memtide::probe {

/// What the job would have called without the probe. Until they are looked up, the entries are stubs that look them
/// up, since the loader and other libraries' constructors allocate before the probe's own constructor runs.
struct RealFunctions {
    void* (*malloc)(std::size_t);
    void (*free)(void*);
    void* (*calloc)(std::size_t, std::size_t);
    void* (*realloc)(void*, std::size_t);
    int (*posix_memalign)(void**, std::size_t, std::size_t);
    void* (*aligned_alloc)(std::size_t, std::size_t);
    void* (*memalign)(std::size_t, std::size_t);
    void* (*valloc)(std::size_t);
    void* (*pvalloc)(std::size_t);
    void* (*mmap)(void*, std::size_t, int, int, int, off_t);
    int (*munmap)(void*, std::size_t);
    void* (*mremap)(void*, std::size_t, std::size_t, int, void*);
    void* (*sbrk)(std::intptr_t);
};

extern RealFunctions real;

/// Fills `real` if no hook has done so yet, and finds out whose malloc it is.
void identify_allocator();

/// A sanitizer notes the stack of every block, and its reports and suppressions must not come to hold the probe's
/// frames.
bool has_sanitizer();

/// The library behind `real.malloc`, unless that is glibc.
const Module& replacement_allocator();
/// What such an allocator maps or allocates for itself is not counted.
bool is_inside_allocator(std::uintptr_t instruction);

/// What a block from the real allocator takes up.
std::size_t heap_footprint(void* block, std::size_t requested);

}  // namespace memtide::probe
