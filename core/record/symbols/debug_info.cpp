#include "record/symbols/debug_info.hpp"

#include <dwarf.h>

#include <filesystem>
#include <optional>
#include <utility>

#include "record/symbols/demangle.hpp"

namespace memtide::record {
namespace {

constexpr int deepest_nesting = 200;

void add_ranges(RangeIndex<Dwarf_Die>& index, Dwarf_Die die) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
        // Code that the linker threw away is left at address 0 or 1.
        if (start > 1) {
            index.add(start, end, die);
        }
    }
}

template <class Visit>
void for_each_child(Dwarf_Die parent, Visit visit) {
    Dwarf_Die child;
    for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) {
        visit(child);
    }
}

/// Functions can lie in namespaces, in classes, and as lambdas in other functions.
void index_functions(RangeIndex<Dwarf_Die>& index, Dwarf_Die parent, int depth) {
    for_each_child(parent, [&](Dwarf_Die child) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram) {
            add_ranges(index, child);
        }
        if (depth < deepest_nesting && tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type) {
            index_functions(index, child, depth + 1);
        }
    });
}

/// The function and the calls inlined into it at `address`, outermost first.
std::vector<Dwarf_Die> calls_at(Dwarf_Die function, std::uint64_t address) {
    std::vector<Dwarf_Die> calls{function};
    std::optional<Dwarf_Die> scope = function;
    for (int depth = 0; scope && depth < deepest_nesting; ++depth) {
        for_each_child(*std::exchange(scope, {}), [&](Dwarf_Die child) {
            if (!scope && dwarf_tag(&child) != DW_TAG_subprogram && dwarf_haspc(&child, address) > 0) {
                scope = child;
            }
        });
        if (scope && dwarf_tag(&*scope) == DW_TAG_inlined_subroutine) {
            calls.push_back(*scope);
        }
    }
    return calls;
}

const char* text_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
    return number;
}

std::string function_name(Dwarf_Die& die) {
    for (const unsigned attribute : {DW_AT_linkage_name, DW_AT_MIPS_linkage_name}) {
        if (const char* symbol = text_of(die, attribute)) {
            return readable_name(symbol);
        }
    }
    const char* name = text_of(die, DW_AT_name);
    return name != nullptr ? name : "";
}

std::string full_path(Dwarf_Die& unit, const char* file) {
    if (file == nullptr) {
        return {};
    }
    const char* folder = text_of(unit, DW_AT_comp_dir);
    const bool has_absolute_folder = folder != nullptr && *folder == '/';
    return (std::filesystem::path(has_absolute_folder ? folder : "") / file).lexically_normal();
}

}  // namespace

DebugInfo::DebugInfo(Dwarf* dwarf) {
    Dwarf_Die unit;
    for (Dwarf_CU* next = nullptr; dwarf_get_units(dwarf, next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
        add_ranges(units_, unit);
    }
    units_.sort();
}

const RangeIndex<Dwarf_Die>& DebugInfo::functions_of(Dwarf_Die unit) {
    const auto [entry, added] = functions_.try_emplace(dwarf_dieoffset(&unit));
    if (added) {
        index_functions(entry->second, unit, 0);
        entry->second.sort();
    }
    return entry->second;
}

std::vector<Frame> DebugInfo::frames_at(std::uint64_t address) {
    const Dwarf_Die* found = units_.find(address);
    if (found == nullptr) {
        return {};
    }
    Dwarf_Die unit = *found;
    Frame place;
    if (Dwarf_Line* line = dwarf_getsrc_die(&unit, address)) {
        place.file = full_path(unit, dwarf_linesrc(line, nullptr, nullptr));
        dwarf_lineno(line, &place.line);
    }
    const Dwarf_Die* function = functions_of(unit).find(address);
    if (function == nullptr) {
        return {place};
    }
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&unit, &files, nullptr);

    std::vector<Frame> frames;
    std::vector<Dwarf_Die> calls = calls_at(*function, address);
    for (; !calls.empty(); calls.pop_back()) {
        Dwarf_Die& call = calls.back();
        place.function = function_name(call);
        frames.push_back(place);
        // An inlined call says where it was made, which is the place of the next frame out.
        place.file = full_path(unit, dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr));
        place.line = static_cast<int>(number_of(call, DW_AT_call_line));
    }
    return frames;
}

}  // namespace memtide::record
