#pragma once

#include <cstddef>
#include <cstdint>

// Every difference between CPython versions that memtide depends on, for 64-bit builds with a GIL.
// tests/cpython compiles this table against each version's own headers.

namespace memtide::cpython {

using Offset = std::int16_t;
constexpr Offset absent = -1;

enum class LineTable {
    /// 3.9: pairs of byte and line increments.
    Increments,
    /// 3.10: pairs of a range's length and its line increment.
    Ranges,
    /// 3.11 on: entries of variable length, with columns.
    Locations,
};

/// How a Python frame is tied to the call of the interpreter loop that runs it.
enum class Anchoring {
    /// 3.9: one call for each frame, and nothing that points into the C stack.
    None,
    /// 3.10, 3.11: a chain of records on the C stack, one for each call.
    CFrames,
    /// 3.12 on: each call puts a shim frame, which lives on the C stack, into the chain of frames.
    Shims,
};

struct Layout {
    int minor;
    LineTable line_table;
    Anchoring anchoring;

    /// If absent, the current frame is found through the thread's cframe.
    Offset thread_frame = absent;
    Offset thread_cframe = absent;
    Offset cframe_frame = absent;
    Offset cframe_previous = absent;

    Offset frame_previous;
    Offset frame_code;
    /// Up to 3.10 an int that counts `instruction_size` bytes; later a pointer into the code object.
    Offset frame_instruction;
    int instruction_size = 0;
    Offset frame_is_entry = absent;
    Offset frame_owner = absent;

    Offset code_file;
    /// The qualified name where the version has one.
    Offset code_name;
    Offset code_first_line;
    Offset code_line_table;
    Offset code_instructions = absent;
    Offset code_first_traceable = absent;

    Offset ascii_data;
    Offset compact_data;
};

// The same in every version.
constexpr Offset object_type = 8;
constexpr Offset object_length = 16;
constexpr Offset bytes_data = 32;
constexpr Offset string_state = 32;
constexpr std::uint32_t string_kind_mask = 0x1C;
constexpr std::uint32_t string_compact_bit = 0x20;
constexpr std::uint32_t string_ascii_bit = 0x40;
constexpr int owned_by_generator = 1;
constexpr int first_shim_owner = 3;
/// From 3.14 a frame's reference to its code carries flags in these bits.
constexpr std::uintptr_t reference_tag_bits = 3;
/// pymalloc passes larger requests on to malloc.
constexpr std::size_t largest_small_object = 512;
constexpr std::size_t smallest_arena = 256 * 1024;

/// PyMemAllocatorEx
struct Allocator {
    void* context;
    void* (*malloc)(void* context, std::size_t size);
    void* (*calloc)(void* context, std::size_t count, std::size_t size);
    void* (*realloc)(void* context, void* block, std::size_t size);
    void (*free)(void* context, void* block);

    bool operator==(const Allocator&) const = default;
};

/// PyObjectArenaAllocator
struct ArenaAllocator {
    void* context;
    void* (*allocate)(void* context, std::size_t size);
    void (*free)(void* context, void* arena, std::size_t size);
};

/// PyMemAllocatorDomain
enum AllocatorDomain : int { RawDomain = 0, MemDomain = 1, ObjectDomain = 2 };

constexpr Layout layout_of_3_9() {
    return {.minor = 9,
            .line_table = LineTable::Increments,
            .anchoring = Anchoring::None,
            .thread_frame = 24,
            .frame_previous = 24,
            .frame_code = 32,
            .frame_instruction = 104,
            .instruction_size = 1,
            .code_file = 104,
            .code_name = 112,
            .code_first_line = 40,
            .code_line_table = 120,
            .ascii_data = 48,
            .compact_data = 72};
}

constexpr int oldest_minor = 9;
constexpr int newest_minor = 15;

/// Each version as its changes to the one before. `minor` lies between oldest_minor and newest_minor.
constexpr Layout layout_of(int minor) {
    Layout layout = layout_of_3_9();
    layout.minor = minor;
    if (minor >= 10) {
        layout.line_table = LineTable::Ranges;
        layout.anchoring = Anchoring::CFrames;
        layout.thread_cframe = 48;
        layout.cframe_previous = 8;
        layout.frame_instruction = 96;
        layout.instruction_size = 2;
    }
    if (minor >= 11) {
        layout.line_table = LineTable::Locations;
        layout.thread_frame = absent;
        layout.thread_cframe = 56;
        layout.cframe_frame = 8;
        layout.cframe_previous = 16;
        layout.frame_previous = 48;
        layout.frame_instruction = 56;
        layout.instruction_size = 0;
        layout.frame_is_entry = 68;
        layout.frame_owner = 69;
        layout.code_file = 112;
        layout.code_name = 128;
        layout.code_first_line = 72;
        layout.code_line_table = 136;
        layout.code_instructions = 184;
        layout.code_first_traceable = 168;
    }
    if (minor >= 12) {
        layout.anchoring = Anchoring::Shims;
        layout.cframe_frame = 0;
        layout.cframe_previous = absent;
        layout.frame_previous = 8;
        layout.frame_code = 0;
        layout.frame_is_entry = absent;
        layout.frame_owner = 70;
        layout.code_first_line = 68;
        layout.code_instructions = 192;
        layout.code_first_traceable = 176;
        layout.ascii_data = 40;
        layout.compact_data = 56;
    }
    if (minor >= 13) {
        layout.thread_frame = 72;
        layout.thread_cframe = absent;
        layout.cframe_frame = absent;
        layout.code_instructions = 200;
        layout.code_first_traceable = 184;
    }
    if (minor >= 14) {
        layout.frame_owner = 74;
        layout.code_instructions = 208;
        layout.code_first_traceable = 192;
    }
    return layout;
}

}  // namespace memtide::cpython
