#pragma once

#include "cpython/layout.hpp"
#include "probe/unwind/module.hpp"
#include "wire/ring.hpp"

namespace memtide::probe {

/// The CPython in this process: an executable, or a library that was linked or loaded later.
struct Interpreter {
    wire::Interpreter identity;
    cpython::Layout layout;
    std::uint64_t module_key;
    std::uintptr_t load_bias;
    bool in_executable;
    /// If not, it may be unloaded again.
    bool loaded_at_start;
    Symbol eval_loop;
    std::uintptr_t code_type;

    void* (*own_thread_state)();
    void* (*running_thread_state)();
    void* (*interpreter_of)(const void* thread_state);
    void* (*main_interpreter)();
    void* (*newest_interpreter)();
    int (*is_finalizing)();
    void (*get_allocator)(cpython::AllocatorDomain, cpython::Allocator*);
    void (*set_allocator)(cpython::AllocatorDomain, const cpython::Allocator*);
    void (*get_arena_allocator)(cpython::ArenaAllocator*);
    void (*set_arena_allocator)(const cpython::ArenaAllocator*);
};

/// Adopts the module if it is the first CPython seen. True if it is a CPython at all.
bool consider_for_interpreter(const Module& module, bool at_start);

/// Null if there is none, or its layout is not known.
const Interpreter* supported_interpreter();

/// Tells the recorder which Python this is, if any.
void announce_interpreter();

}  // namespace memtide::probe
