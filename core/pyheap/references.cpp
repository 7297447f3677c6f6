#include "pyheap/references.hpp"

#include <algorithm>

namespace memtide::pyheap {
namespace {

using namespace cpython;
using Form = Label::Form;

constexpr std::size_t most_names = 20'000;

template <class Visit>
void for_some_indices(std::uint64_t count, std::uint64_t most, Visit visit) {
    // Neighbours mostly lie on the same pages.
    const std::uint64_t run = count <= most ? count : std::clamp<std::uint64_t>(most / 4, 1, 64);
    const std::uint64_t runs = count <= most ? 1 : std::max<std::uint64_t>(most / run, 2);
    for (std::uint64_t number = 0; number < runs; ++number) {
        const std::uint64_t first = runs > 1 ? (count - run) * number / (runs - 1) : 0;
        for (std::uint64_t index = first; index < first + run; ++index) {
            visit(index);
        }
    }
}

/// The table behind a dict, or behind the attributes of all instances of a class.
struct Keys {
    Address entries = 0;
    std::uint64_t count = 0;
    std::uint64_t entry_size = entry_size_with_hash;
    std::uint64_t slots = 0;

    Keys(Objects& objects, Address keys) {
        HeapReader& heap = objects.heap;
        const HeapLayout& layout = objects.heap_layout;
        std::uint64_t index_bytes = 0;
        if (layout.compact_keys) {
            slots = std::uint64_t{1} << (heap.get<std::uint8_t>(keys + keys_size) % 40U);
            index_bytes = std::uint64_t{1} << (heap.get<std::uint8_t>(keys + keys_index_size) % 44U);
            entry_size = heap.get<std::uint8_t>(keys + keys_kind) == 0 ? entry_size_with_hash : entry_size_without_hash;
        } else {
            slots = heap.word(keys + keys_size);
            index_bytes = slots * (slots <= 0xFF ? 1 : slots <= 0xFFFF ? 2 : 4);
        }
        entries = keys + layout.keys_indices + index_bytes;
        count = heap.word(keys + layout.keys_entry_count);
        if (count > slots || slots >> 36U != 0) {
            count = slots = 0;
        }
    }

    /// The value follows it.
    Address key_at(std::uint64_t index) const { return entries + (index + 1) * entry_size - entry_size_without_hash; }
};

/// `values` is 0 where they are in the table.
void add_entries(Objects& objects, const Keys& keys, Address values, std::size_t most, Form form, References& found) {
    for_some_indices(keys.count, most, [&](std::uint64_t index) {
        const Address key = objects.heap.word(keys.key_at(index));
        const Address value = objects.heap.word(values != 0 ? values + objects.heap_layout.values_items + 8 * index
                                                            : keys.key_at(index) + 8);
        if (key != 0 && value != 0) {
            if (form == Form::Value) {
                found.push_back({{Form::Key, key}, key});
            }
            found.push_back({{form, key}, value});
        }
    });
}

void add_dict(Objects& objects, Address dict, std::size_t most, Form form, References& found) {
    add_entries(objects, {objects, objects.heap.word(dict + dict_keys)}, objects.heap.word(dict + dict_values), most,
                form, found);
}

void add_deque(HeapReader& heap, Address deque, std::uint64_t length, std::size_t most, References& found) {
    constexpr std::uint64_t per_block = deque_block_length;
    const std::uint64_t from_right = length <= most ? 0 : most * 3 / 4;
    Address block = heap.word(deque + deque_left_block);
    std::uint64_t place = heap.word(deque + deque_left_index) % per_block;
    for (std::uint64_t index = 0; index < std::min<std::uint64_t>(length, most - from_right); ++index) {
        found.push_back({{Form::Index, index}, heap.word(block + deque_block_items + 8 * place)});
        place = (place + 1) % per_block;
        block = place == 0 ? heap.word(block + deque_block_items + 8 * per_block) : block;
    }
    const auto left = std::ssize(found);
    block = heap.word(deque + deque_right_block);
    place = heap.word(deque + deque_right_index) % per_block;
    for (std::uint64_t back = 1; back <= from_right; ++back) {
        found.push_back({{Form::Index, length - back}, heap.word(block + deque_block_items + 8 * place)});
        block = place == 0 ? heap.word(block) : block;
        place = (place + per_block - 1) % per_block;
    }
    std::reverse(found.begin() + left, found.end());
}

/// An instance's attributes are in a dict, or in bare values with its class's keys.
struct AttributeStore {
    Address dict = 0;
    Address values = 0;

    AttributeStore(Objects& objects, Address object, const Type& type) {
        HeapReader& heap = objects.heap;
        if ((type.flags & flag_managed_dict) == 0) {
            // A negative offset counts from the end of an int or a tuple.
            const std::uint64_t end = (type.basic_size + type.item_size * objects.length_of(object, type) + 7) / 8 * 8;
            dict = type.dict_offset == 0 ? 0 : heap.word(object + type.dict_offset + (type.dict_offset < 0 ? end : 0));
            return;
        }
        dict = heap.word(object + managed_dict);
        const InstanceValues place = objects.heap_layout.instance_values;
        if (place == InstanceValues::Pointer && dict == 0) {
            values = heap.word(object + managed_values);
        } else if (place == InstanceValues::Tagged && dict % 2 == 1) {
            values = std::exchange(dict, 0) + 1;
        } else if (place == InstanceValues::Inline && dict == 0 && (type.flags & flag_inline_values) != 0) {
            values = object + type.basic_size;
        }
    }
};

void add_function(Objects& objects, Address function, References& found) {
    const Address closure = function + objects.heap_layout.function_closure;
    found.push_back({{Form::Defaults, 0}, objects.heap.word(function + objects.heap_layout.function_defaults)});
    found.push_back({{Form::Defaults, 1}, objects.heap.word(function + objects.heap_layout.function_keyword_defaults)});
    const Type* tuple = objects.type_of(objects.heap.word(closure));
    if (tuple == nullptr) {
        return;
    }
    // Its free variables are the last.
    const References cells = items_of(objects, objects.heap.word(closure), *tuple, 2000);
    const auto names = variable_names(objects, objects.heap.word(function + objects.heap_layout.function_code));
    for (std::size_t index = 0; index < cells.size() && cells.size() <= names.size(); ++index) {
        found.push_back({{Form::ClosureVariable, names[names.size() - cells.size() + index]}, cells[index].target});
    }
}

/// Every word of it that points to an object is taken for a reference.
void add_fields(Objects& objects, Address object, const Type& type, References& found) {
    for (std::int64_t offset = 16; offset + 8 <= std::min<std::int64_t>(type.native_size, 1024); offset += 8) {
        const Address target = objects.heap.word(object + offset);
        if (offset != type.dict_offset && std::ranges::count(type.slots, offset, &Type::Slot::offset) == 0 &&
            objects.type_of(target) != nullptr) {
            found.push_back({{Form::Field, static_cast<std::uint64_t>(offset)}, target});
        }
    }
}

void add_queued(Objects& objects, Address queue, std::size_t most, References& found) {
    HeapReader& heap = objects.heap;
    const std::uint64_t capacity = std::max<std::uint64_t>(heap.word(queue + ring_capacity), 1);
    for_some_indices(
        std::min({heap.word(queue + ring_count), capacity, std::uint64_t{1} << 36U}), most, [&](std::uint64_t index) {
            found.push_back(
                {{Form::Index, index},
                 heap.word(heap.word(queue + ring_items) + 8 * ((heap.word(queue + ring_first) + index) % capacity))});
        });
}

}  // namespace

References items_at(Objects& objects, Address pointers, std::uint64_t count, std::size_t most) {
    References found;
    for_some_indices(count, most, [&](std::uint64_t index) {
        found.push_back({{Form::Index, index}, objects.heap.word(pointers + 8 * index)});
    });
    return found;
}

References items_of(Objects& objects, Address container, const Type& type, std::size_t most) {
    HeapReader& heap = objects.heap;
    const std::uint64_t length = objects.length_of(container, type);
    References found;
    if (type.kind == Kind::List || type.kind == Kind::Tuple) {
        const Address items =
            type.kind == Kind::List ? heap.word(container + list_items) : container + objects.heap_layout.tuple_items;
        found = items_at(objects, items, length, most);
    } else if (type.kind == Kind::Dict) {
        add_dict(objects, container, most, Form::Value, found);
    } else if (type.kind == Kind::Deque) {
        add_deque(heap, container, length, most, found);
    } else if (type.kind == Kind::Ring) {
        add_queued(objects, container, most, found);
    } else if (type.kind == Kind::Set) {
        // Most of its table is empty.
        for_some_indices(heap.word(container + set_mask) % (1ULL << 36U) + 1, 4 * most, [&](std::uint64_t index) {
            if (const Address element = heap.word(heap.word(container + set_table) + set_entry_size * index);
                objects.type_of(element) != nullptr) {
                found.push_back({{Form::Element, element}, element});
            }
        });
    }
    return found;
}

References namespace_of(Objects& objects, Address dict) {
    References found;
    if (objects.is(dict, Kind::Dict)) {
        add_dict(objects, dict, most_names, Form::Attribute, found);
    }
    return found;
}

References start_of_namespace(Objects& objects, Address dict) {
    constexpr std::uint64_t few = 12;
    References found;
    if (objects.is(dict, Kind::Dict)) {
        Keys keys(objects, objects.heap.word(dict + dict_keys));
        keys.count = std::min(keys.count, few);
        add_entries(objects, keys, objects.heap.word(dict + dict_values), few, Form::Attribute, found);
    }
    return found;
}

Address frame_of(Objects& objects, Address object, const Type& type) {
    const HeapLayout& layout = objects.heap_layout;
    if (type.kind == Kind::Frame) {
        return layout.frame_object_frame == absent ? object : objects.heap.word(object + layout.frame_object_frame);
    }
    if (type.kind == Kind::Generator) {
        return layout.generator_frame == absent ? objects.heap.word(object + generator_frame_object)
                                                : object + layout.generator_frame;
    }
    return 0;
}

Address code_of_frame(Objects& objects, Address frame) {
    return objects.heap.word(frame + objects.layout.frame_code) & ~reference_tag_bits;
}

std::vector<Address> variable_names(Objects& objects, Address code) {
    const HeapLayout& layout = objects.heap_layout;
    std::vector<Address> names;
    for (const Offset field : {layout.code_variables, layout.code_cell_variables, layout.code_free_variables}) {
        const Address tuple = field != absent ? objects.heap.word(code + field) : 0;
        const Type* type = objects.type_of(tuple);
        for (const Reference& name : type != nullptr ? items_of(objects, tuple, *type, 2000) : References{}) {
            names.push_back(name.target);
        }
    }
    return names;
}

References variables_of(Objects& objects, Address frame) {
    const Address code = code_of_frame(objects, frame);
    const Type* type = objects.type_of(code);
    References found;
    Address place = frame + objects.heap_layout.frame_variables;
    for (const Address name :
         type != nullptr && type->name == "code" ? variable_names(objects, code) : std::vector<Address>{}) {
        found.push_back(
            {{Form::Variable, name}, objects.heap.word(std::exchange(place, place + 8)) & ~reference_tag_bits});
    }
    return found;
}

References attributes_of(Objects& objects, Address object, const Type& type) {
    HeapReader& heap = objects.heap;
    const HeapLayout& layout = objects.heap_layout;
    switch (type.kind) {
        case Kind::Class:
            return namespace_of(objects, heap.word(object + type_dict));
        case Kind::Cell:
            return {{{}, heap.word(object + cell_content)}};
        case Kind::Frame:
            return variables_of(objects, frame_of(objects, object, type));
        case Kind::Generator:
            if (layout.generator_frame == absent) {
                return {{{}, frame_of(objects, object, type)}};
            }
            return heap.get<std::int8_t>(object + layout.generator_state) < layout.generator_finished
                       ? variables_of(objects, frame_of(objects, object, type))
                       : References{};
        default:
            break;
    }
    const AttributeStore store(objects, object, type);
    References found = namespace_of(objects, store.dict);
    if (store.values != 0) {
        Keys keys(objects, heap.word(type.address + layout.type_cached_keys));
        // The class may have learnt more names than this instance has room for.
        keys.count = layout.values_items != 0
                         ? std::min<std::uint64_t>(keys.count, heap.get<std::uint8_t>(store.values))
                         : keys.count;
        add_entries(objects, keys, store.values, most_names, Form::Attribute, found);
    }
    if (type.kind == Kind::Function) {
        add_function(objects, object, found);
        return found;
    }
    for (const Type::Slot& slot : type.kind != Kind::Leaf ? std::span(type.slots) : std::span<const Type::Slot>{}) {
        found.push_back({{Form::Slot, slot.name}, heap.word(object + slot.offset)});
    }
    if (type.kind == Kind::Native || type.kind == Kind::Array || type.kind == Kind::Stream) {
        add_fields(objects, object, type, found);
    }
    return found;
}

std::vector<Address> referents_of(Objects& objects, Address object, const Type& type, std::size_t most_items) {
    const Address dict = AttributeStore(objects, object, type).dict;
    std::vector<Address> found{dict};
    const HeapLayout& layout = objects.heap_layout;
    if (type.kind == Kind::Frame) {
        const Address frame = frame_of(objects, object, type);
        found.push_back(objects.heap.word(object + layout.frame_object_caller));
        found.push_back(objects.heap.word(frame + layout.frame_locals));
        found.push_back(layout.frame_function != absent
                            ? objects.heap.word(frame + layout.frame_function) & ~reference_tag_bits
                            : 0);
    } else if (type.kind == Kind::Function) {
        for (const Offset field :
             {layout.function_closure, layout.function_keyword_defaults, layout.function_defaults}) {
            found.push_back(objects.heap.word(object + field));
        }
        return found;
    }
    for (const Reference& attribute : attributes_of(objects, object, type)) {
        if (dict == 0 || attribute.label.form != Form::Attribute) {
            found.push_back(attribute.target);
        }
    }
    for (const Reference& item : items_of(objects, object, type, most_items)) {
        found.push_back(item.target);
    }
    return found;
}

Address table_of(Objects& objects, Address container, const Type& type) {
    const Offset field = type.kind == Kind::List        ? list_items
                         : type.kind == Kind::Dict      ? dict_keys
                         : type.kind == Kind::Set       ? set_table
                         : type.kind == Kind::ByteArray ? bytearray_data
                         : type.kind == Kind::Numbers   ? numbers_data
                                                        : absent;
    return field != absent ? objects.heap.word(container + field) : 0;
}

Address find_by_name(Objects& objects, const References& references, std::string_view name) {
    const auto found = std::ranges::find_if(references, [&](const Reference& each) {
        return name == (each.label.form == Form::Slot ? objects.heap.c_string(each.label.value, name.size() + 1)
                                                      : objects.text_of(each.label.value, name.size() + 1));
    });
    return found != references.end() ? found->target : 0;
}

std::optional<Address> object_in(Objects& objects, system::AddressRange block) {
    for (const std::uint64_t header : {32, 16, 0}) {
        const Type* type = header + 16 <= block.length() ? objects.type_of(block.start + header) : nullptr;
        if (type != nullptr && type->header_size == header) {
            return block.start + header;
        }
    }
    return std::nullopt;
}

std::vector<system::AddressRange> storage_of(Objects& objects, Address object, const Type& type) {
    HeapReader& heap = objects.heap;
    const std::uint64_t length = objects.length_of(object, type);
    const std::uint64_t width = type.kind == Kind::Text
                                    ? (heap.get<std::uint32_t>(object + string_state) & string_kind_mask) >> 2U
                                : type.kind == Kind::Bytes || type.kind == Kind::Tuple ? type.item_size
                                                                                       : 0;
    const std::uint64_t fixed =
        type.kind == Kind::Text ? objects.layout.ascii_data : type.basic_size + (width == 0 ? type.item_size : 0);
    std::vector<system::AddressRange> parts{{object - type.header_size, object + fixed + width * length}};
    const auto add = [&](Address start, std::uint64_t size) { parts.push_back({start, start + size}); };
    const auto add_table = [&](Address dict) {
        const Address table = heap.word(dict + dict_keys);
        const Keys keys(objects, table);
        if (const Address values = heap.word(dict + dict_values); values != 0) {
            add(values, 8 * keys.count);
        } else {
            add(table, keys.entries - table + keys.slots * 2 / 3 * keys.entry_size);
        }
    };
    if (type.kind == Kind::List || type.kind == Kind::ByteArray) {
        add(heap.word(object + (type.kind == Kind::List ? list_items : bytearray_data)),
            length * (type.kind == Kind::List ? 8 : 1));
    } else if (type.kind == Kind::Numbers) {
        add(heap.word(object + numbers_data),
            length * std::clamp(heap.get<int>(heap.word(object + numbers_description) + 4), 1, 16));
    } else if (type.native_name == "_io.StringIO") {
        add(heap.word(object + stream_data), 4 * (heap.word(object + stream_capacity) % (1ULL << 40U)));
    } else if (type.native_name == "mmap.mmap") {
        add(heap.word(object + mmap_data),
            heap.word(object + mmap_data) != 0 ? heap.word(object + mmap_size) % (1ULL << 44U) : 0);
    } else if (type.kind == Kind::Dict) {
        add_table(object);
    } else if (type.kind == Kind::Set && length > 4) {
        add(heap.word(object + set_table), 32 * length);
    } else if (type.kind == Kind::Plain) {
        if (const AttributeStore store(objects, object, type); store.dict != 0) {
            add(store.dict, 64);
            add_table(store.dict);
        } else if (store.values != 0) {
            add(store.values, 8 * Keys(objects, heap.word(type.address + objects.heap_layout.type_cached_keys)).count);
        }
    }
    return parts;
}

}  // namespace memtide::pyheap
