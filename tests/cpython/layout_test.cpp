// Compares the layout table with what one version's own headers say.

#include "cpython/layout.hpp"

#include <cstdio>
#include <map>
#include <string_view>

extern "C" const int python_minor;
extern "C" void state_facts(void (*fact)(const char* name, long value));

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
    auto ours = fields_of(layout_of(python_minor));
    for (const auto& [name, value] : ours) {
        if (!from_headers.contains(name)) {
            from_headers.emplace(name, absent);
        }
    }
    ours.merge(constants());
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
