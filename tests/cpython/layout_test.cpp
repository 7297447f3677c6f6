// Compares the layout table with what one version's own headers say.

#include <cstdio>
#include <map>
#include <string_view>

#include "cpython/heap_layout.hpp"

extern "C" const int python_minor;
extern "C" void state_facts(void (*fact)(const char* name, long value));

extern "C" void state_heap_facts(void (*fact)(const char* name, long value));

namespace {

using namespace memtide::cpython;

#define FIELD(name) {#name, layout.name}
#define CONSTANT(name) {#name, name}

std::map<std::string_view, long> fields_of(const Layout& layout) {
    return {FIELD(thread_frame),      FIELD(thread_cframe),     FIELD(cframe_frame),
            FIELD(cframe_previous),   FIELD(frame_previous),    FIELD(frame_code),
            FIELD(frame_instruction), FIELD(frame_is_entry),    FIELD(frame_owner),
            FIELD(code_file),         FIELD(code_name),         FIELD(code_first_line),
            FIELD(code_line_table),   FIELD(code_instructions), FIELD(code_first_traceable),
            FIELD(ascii_data),        FIELD(compact_data)};
}

/// The headers before 3.11 do not have the keys of a dict, which the tests of holders check there.
std::map<std::string_view, long> heap_facts(const HeapLayout& layout) {
    return {FIELD(type_cached_keys),
            FIELD(tuple_items),
            FIELD(values_items),
            FIELD(keys_entry_count),
            FIELD(keys_indices),
            FIELD(function_code),
            FIELD(function_defaults),
            FIELD(function_keyword_defaults),
            FIELD(function_closure),
            FIELD(frame_locals),
            FIELD(frame_function),
            FIELD(code_variables),
            FIELD(code_cell_variables),
            FIELD(code_free_variables),
            FIELD(frame_globals),
            FIELD(frame_variables),
            FIELD(frame_object_caller),
            FIELD(frame_object_frame),
            FIELD(generator_frame),
            FIELD(generator_state),
            FIELD(generator_finished),
            FIELD(runtime_finalizing),
            FIELD(runtime_finalizing_offset),
            FIELD(collector_enabled),
            FIELD(collector_statistics),
            FIELD(statistics_count),
            FIELD(statistics_stride),
            CONSTANT(type_name),
            CONSTANT(type_basic_size),
            CONSTANT(type_item_size),
            CONSTANT(type_flags),
            CONSTANT(type_members),
            CONSTANT(type_base),
            CONSTANT(type_dict),
            CONSTANT(type_dict_offset),
            CONSTANT(flag_inline_values),
            CONSTANT(flag_managed_weakref),
            CONSTANT(flag_managed_dict),
            CONSTANT(flag_heap_type),
            CONSTANT(flag_ready),
            CONSTANT(flag_collected),
            CONSTANT(flag_is_type),
            CONSTANT(list_items),
            CONSTANT(dict_keys),
            CONSTANT(dict_values),
            CONSTANT(keys_size),
            CONSTANT(keys_index_size),
            CONSTANT(keys_kind),
            CONSTANT(entry_size_with_hash),
            CONSTANT(entry_size_without_hash),
            CONSTANT(set_entry_size),
            CONSTANT(integer_digits),
            CONSTANT(generator_frame_object),
            CONSTANT(collector_previous),
            CONSTANT(set_length),
            CONSTANT(set_mask),
            CONSTANT(set_table),
            CONSTANT(cell_content),
            CONSTANT(bytearray_data),
            CONSTANT(thread_previous),
            CONSTANT(thread_next),
            CONSTANT(thread_interpreter),
            CONSTANT(generation_size),
            CONSTANT(generation_threshold),
            CONSTANT(generation_count),
            CONSTANT(collector_header),
            {"member_size", sizeof(Member)},
            {"member_offset", offsetof(Member, offset)}};
}

std::map<std::string_view, long> constants() {
    return {CONSTANT(object_type),
            CONSTANT(object_length),
            CONSTANT(bytes_data),
            CONSTANT(string_state),
            CONSTANT(string_kind_mask),
            CONSTANT(string_compact_bit),
            CONSTANT(string_ascii_bit),
            CONSTANT(owned_by_generator),
            CONSTANT(first_shim_owner),
            CONSTANT(reference_tag_bits),
            {"allocator_size", sizeof(Allocator)},
            {"allocator_realloc", offsetof(Allocator, realloc)},
            {"arena_allocator_size", sizeof(ArenaAllocator)},
            {"mem_domain", MemDomain},
            {"object_domain", ObjectDomain}};
}

std::multimap<std::string_view, long> from_headers;

}  // namespace

int main() {
    state_facts([](const char* name, long value) { from_headers.emplace(name, value); });
    state_heap_facts([](const char* name, long value) { from_headers.emplace(name, value); });
    auto ours = fields_of(layout_of(python_minor));
    for (const auto& [name, value] : ours) {
        if (!from_headers.contains(name)) {
            from_headers.emplace(name, absent);
        }
    }
    ours.merge(constants());
    ours.merge(heap_facts(heap_layout_of(python_minor)));
    int wrong = 0;
    for (const auto& [name, value] : from_headers) {
        if (ours[name] != value) {
            std::printf("3.%d: %.*s is %ld in the table, but %ld in the headers\n", python_minor,
                        static_cast<int>(name.size()), name.data(), ours[name], value);
            ++wrong;
        }
    }
    return wrong == 0 ? 0 : 1;
}
