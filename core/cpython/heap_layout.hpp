#pragma once

#include "cpython/layout.hpp"

// What a census has to know of CPython's objects, beyond what the probe does. tests/cpython checks it too.

namespace memtide::cpython {

enum class InstanceValues {
    /// Up to 3.10: always in a dict.
    None,
    /// 3.11: a pointer of their own before the object.
    Pointer,
    /// 3.12: in the dict's place, less one.
    Tagged,
    /// 3.13 on: right after the object.
    Inline,
};

struct HeapLayout {
    InstanceValues instance_values = InstanceValues::None;
    Offset type_cached_keys = 0;
    Offset tuple_items = 24;
    /// Where the pointers begin in an array of values.
    Offset values_items = 0;
    /// From 3.11 a dict's keys state their sizes as logarithms, and those with only strings leave the hashes out.
    bool compact_keys = false;
    Offset keys_entry_count = 32;
    Offset keys_indices = 40;

    Offset function_code = 16;
    Offset function_defaults = 32;
    Offset function_keyword_defaults = 40;
    Offset function_closure = 48;
    /// Up to 3.10 these are three tuples; later the first names all of a frame's variables.
    Offset code_variables = 0;
    Offset code_cell_variables = absent;
    Offset code_free_variables = absent;
    Offset frame_globals = 0;
    /// The dict that locals() has made.
    Offset frame_locals = 56;
    Offset frame_function = absent;
    Offset frame_variables = 0;
    Offset frame_object_caller = 24;
    /// From 3.11 a frame object points to its frame, and a generator contains one.
    Offset frame_object_frame = absent;
    Offset generator_frame = absent;
    Offset generator_state = absent;
    /// This state and those above.
    Offset generator_finished = absent;

    /// What a `for` and each item of a `with` keep on their frame's stack of values.
    int slots_of_for = 1;
    int slots_of_with = 1;
    /// Up to 3.11 a range's iterator has an index, a start, a step and a length. Later it moves its start and counts
    /// its length down.
    bool range_has_index = true;

    /// The thread that is shutting the runtime down. From 3.13 the runtime states where that is.
    Offset runtime_finalizing = 16;
    Offset runtime_finalizing_offset = absent;

    // From the collector's first generation.
    Offset collector_enabled = -12;
    /// The count of full collections, or from 3.15 a pointer to buffers of statistics.
    Offset collector_statistics = 152;
    /// The objects that generation 1 has freed, in the versions that collect in increments.
    Offset collected_by_increments = 128;
    /// Of the counts of full collections, which take turns, in those buffers.
    Offset statistics_count = absent;
    Offset statistics_stride = absent;
};

// The same in every version.
constexpr Offset type_name = 24;
constexpr Offset type_basic_size = 32;
constexpr Offset type_item_size = 40;
constexpr Offset type_flags = 168;
constexpr Offset type_members = 240;
constexpr Offset type_base = 256;
constexpr Offset type_dict = 264;
constexpr Offset type_dict_offset = 288;
constexpr std::uint64_t flag_inline_values = 1U << 2U;
constexpr std::uint64_t flag_managed_weakref = 1U << 3U;
constexpr std::uint64_t flag_managed_dict = 1U << 4U;
constexpr std::uint64_t flag_heap_type = 1U << 9U;
constexpr std::uint64_t flag_ready = 1U << 12U;
constexpr std::uint64_t flag_collected = 1U << 14U;
constexpr std::uint64_t flag_is_type = 1U << 31U;
constexpr Offset managed_dict = -24;
constexpr Offset managed_values = -32;
constexpr Offset list_items = 24;
constexpr Offset dict_keys = 32;
constexpr Offset dict_values = 40;
/// The number of slots; from 3.11 its logarithm, in one byte.
constexpr Offset keys_size = 8;
constexpr Offset keys_index_size = 9;
/// 0 if the entries have hashes.
constexpr Offset keys_kind = 10;
constexpr Offset entry_size_with_hash = 24;
constexpr Offset entry_size_without_hash = 16;
constexpr Offset set_entry_size = 16;
constexpr Offset integer_digits = 24;
/// Up to 3.10.
constexpr Offset generator_frame_object = 16;
constexpr Offset set_length = 24;
constexpr Offset set_mask = 32;
constexpr Offset set_table = 40;
constexpr Offset cell_content = 16;
constexpr Offset bytearray_data = 32;
constexpr Offset thread_previous = 0;
constexpr Offset thread_next = 8;
constexpr Offset thread_interpreter = 16;
constexpr Offset generation_size = 24;
constexpr Offset generation_threshold = 16;
constexpr Offset generation_count = 20;
constexpr Offset collector_header = 16;
constexpr Offset collector_previous = 8;

// Of a SimpleQueue from 3.13, whose struct is in no header.
constexpr Offset ring_first = 32;
constexpr Offset ring_items = 40;
constexpr Offset ring_capacity = 48;
constexpr Offset ring_count = 56;

// Nor is a deque's, whose blocks are a link, the items and a link; or an lru_cache's, or an mmap's.
constexpr Offset deque_left_block = 24;
constexpr Offset deque_right_block = 32;
constexpr Offset deque_left_index = 40;
constexpr Offset deque_right_index = 48;
constexpr Offset deque_block_items = 8;
constexpr std::uint64_t deque_block_length = 64;
constexpr Offset mmap_data = 16;
constexpr Offset mmap_size = 24;
constexpr Offset deque_capacity = 64;
constexpr Offset cache_table = 72;
constexpr Offset cache_capacity = 96;

// Nor are these. An array's description is a type code and the size of an item.
constexpr Offset numbers_data = 24;
constexpr Offset numbers_description = 40;
constexpr Offset stream_data = 16;
constexpr Offset stream_length = 32;
constexpr Offset stream_capacity = 40;

// Nor are these iterators. tests/e2e/test_loops.py runs each on every version.
constexpr Offset iterator_fields = 16;
constexpr Offset sequence_iterator_index = 16;
constexpr Offset sequence_iterator_sequence = 24;
constexpr Offset table_iterator_length = 24;
constexpr Offset dict_iterator_left = 48;
constexpr Offset set_iterator_left = 40;
constexpr Offset enumerate_index = 16;
constexpr Offset enumerate_iterator = 24;
constexpr Offset zip_iterators = 24;
constexpr Offset map_iterators = 16;
constexpr Offset count_next = 16;
constexpr Offset islice_step = 40;
constexpr Offset islice_taken = 48;

/// PyMemberDef
struct Member {
    std::uint64_t name;
    int kind;
    std::int64_t offset;
    int flags;
    std::uint64_t documentation;

    bool is_object() const { return kind == 6 || kind == 16; }
};

constexpr HeapLayout heap_layout_of(int minor) {
    HeapLayout layout{.type_cached_keys = 864,
                      .code_variables = 72,
                      .code_cell_variables = 88,
                      .code_free_variables = 80,
                      .frame_globals = 48,
                      .frame_variables = 360};
    if (minor >= 10) {
        layout.type_cached_keys = 872;
        layout.function_code = 48;
        layout.function_defaults = 56;
        layout.function_keyword_defaults = 64;
        layout.function_closure = 72;
        layout.frame_variables = 352;
    }
    if (minor >= 11) {
        layout.instance_values = InstanceValues::Pointer;
        layout.compact_keys = true;
        layout.keys_entry_count = 24;
        layout.keys_indices = 32;
        layout.code_variables = 96;
        layout.code_cell_variables = layout.code_free_variables = absent;
        layout.frame_function = 0;
        layout.frame_globals = 8;
        layout.frame_locals = 24;
        layout.frame_variables = 72;
        layout.frame_object_caller = 16;
        layout.frame_object_frame = 24;
        layout.generator_frame = 80;
        layout.generator_state = 75;
        layout.generator_finished = 1;
        layout.runtime_finalizing = 24;
    }
    if (minor >= 12) {
        layout.instance_values = InstanceValues::Tagged;
        layout.type_cached_keys = 880;
        layout.frame_function = 16;
        layout.frame_globals = 24;
        layout.frame_locals = 40;
        layout.generator_frame = 72;
        layout.generator_state = 67;
        layout.range_has_index = false;
    }
    if (minor >= 13) {
        layout.instance_values = InstanceValues::Inline;
        layout.values_items = 8;
        layout.runtime_finalizing = absent;
        layout.runtime_finalizing_offset = 32;
    }
    if (minor >= 14) {
        layout.tuple_items = 32;
        layout.frame_variables = 80;
        layout.collector_statistics = 144;
        layout.slots_of_with = 2;
    }
    if (minor >= 15) {
        layout.type_cached_keys = 888;
        layout.generator_finished = 5;
        layout.collector_enabled = -8;
        layout.collector_statistics = 96;
        layout.statistics_count = 928;
        layout.statistics_stride = 64;
        layout.slots_of_for = 2;
    }
    return layout;
}

}  // namespace memtide::cpython
