// Tells memtide about the blocks of a program's own allocator, so that each is traced to the line that asked for it.
//
// Copy this file into the program; there is nothing to link. Outside 'memtide run', each call is one test of a
// number. Any thread may call. The program has to be position-independent, as it is by default.
#ifndef MEMTIDE_H
#define MEMTIDE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MEMTIDE_IN_PROBE __attribute__((weak, visibility("default")))
MEMTIDE_IN_PROBE int memtide_probe_register_heap(const char* name);
MEMTIDE_IN_PROBE void memtide_probe_add_pool(int heap, const void* memory);
MEMTIDE_IN_PROBE void memtide_probe_allocated(int heap, const void* block, size_t size);
MEMTIDE_IN_PROBE void memtide_probe_freed(int heap, const void* block);
#undef MEMTIDE_IN_PROBE

// Call once for each allocator, and pass the result to the functions below. It is 0, which they ignore, outside a
// recording and after the first 14 heaps.
#define memtide_register_heap(name) (memtide_probe_register_heap ? memtide_probe_register_heap(name) : 0)

// Call for memory from malloc that blocks will be cut from, so that its bytes are not counted twice. Memory from mmap
// needs no call.
#define memtide_add_pool(heap, memory) ((heap) ? memtide_probe_add_pool(heap, memory) : (void)0)

// Call after a block has been handed out.
#define memtide_allocated(heap, block, size) ((heap) ? memtide_probe_allocated(heap, block, size) : (void)0)

// Call before a block can be handed out again, also for each block of a pool that is reset or given back.
#define memtide_freed(heap, block) ((heap) ? memtide_probe_freed(heap, block) : (void)0)

#ifdef __cplusplus
}
#endif

#endif
