#include "pyheap/objects.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace memtide::pyheap {
namespace {

using namespace cpython;

constexpr std::uint64_t largest_struct = 1U << 16U;
constexpr int deepest_class = 64;

Kind kind_of(std::string_view native_name) {
    using enum Kind;
    static const std::unordered_map<std::string_view, Kind> kinds{{"object", Plain},
                                                                  {"str", Text},
                                                                  {"bytes", Bytes},
                                                                  {"bytearray", ByteArray},
                                                                  {"array.array", Numbers},
                                                                  {"_io.BytesIO", Stream},
                                                                  {"_io.StringIO", Stream},
                                                                  {"list", List},
                                                                  {"tuple", Tuple},
                                                                  {"dict", Dict},
                                                                  {"frozendict", Dict},
                                                                  {"set", Set},
                                                                  {"frozenset", Set},
                                                                  {"collections.deque", Deque},
                                                                  {"type", Class},
                                                                  {"module", Module},
                                                                  {"function", Function},
                                                                  {"cell", Cell},
                                                                  {"frame", Frame},
                                                                  {"generator", Generator},
                                                                  {"coroutine", Generator},
                                                                  {"async_generator", Generator},
                                                                  {"numpy.ndarray", Array},
                                                                  {"torch._C.TensorBase", Tensor},
                                                                  {"torch._C._TensorBase", Tensor},
                                                                  {"int", Leaf},
                                                                  {"float", Leaf},
                                                                  {"complex", Leaf},
                                                                  {"NoneType", Leaf},
                                                                  {"code", Leaf},
                                                                  {"range", Leaf},
                                                                  {"numpy.generic", Leaf},
                                                                  {"numpy.dtype", Leaf},
                                                                  {"numpy.ufunc", Leaf}};
    if (const auto found = kinds.find(native_name); found != kinds.end()) {
        return found->second;
    }
    return native_name.starts_with("weak") || native_name.ends_with("_descriptor") ? Leaf : Native;
}

Family family_of(std::string_view name) {
    return is_listed(name, "NDFrame Index DataFrame Series Image") ? Family::Value
           : name == "Module"                                      ? Family::Model
           : name == "Parameter"                                   ? Family::Parameter
           : name == "Optimizer"                                   ? Family::Optimizer
                                                                   : Family::None;
}

}  // namespace

const std::string& Objects::cxx_class_of(Address object) {
    const Address table = object % 8 == 0 ? heap.word(object) : 0;
    const auto [entry, added] = cxx_classes_.try_emplace(table % 8 == 0 && heap.is_in_module(table) ? table : 0);
    if (added && entry->first != 0) {
        // Before a virtual table lies a pointer to the type_info, whose second word is the name.
        entry->second = heap.c_string(heap.word(heap.word(table - 8) + 8), 120);
    }
    return entry->second;
}

const Type* Objects::type_of(Address object) {
    const Address count = object % 8 == 0 ? heap.word(object) : 0;
    // A freed block keeps its type, but its count becomes a link to the next.
    if (count == 0 || (count >> 36U != 0 && count >> 47U == 0)) {
        return nullptr;
    }
    const Address address = heap.word(object + object_type);
    auto known = types_.find(address);
    if (known == types_.end()) {
        if (address % 8 != 0 || !heap.may_read(address)) {
            return nullptr;
        }
        known = types_.emplace(address, read_type(address)).first;
    }
    return known->second ? &*known->second : nullptr;
}

std::optional<Type> Objects::read_type(Address address) const {
    Type type{.address = address,
              .flags = heap.word(address + type_flags),
              .basic_size = heap.word(address + type_basic_size),
              .item_size = heap.word(address + type_item_size),
              .dict_offset = heap.get<std::int64_t>(address + type_dict_offset)};
    if ((heap.word(heap.word(address + object_type) + type_flags) & flag_is_type) == 0 ||
        (type.flags & flag_ready) == 0 || type.flags >> 32U != 0 || type.basic_size < 16 ||
        type.basic_size > largest_struct || type.item_size > largest_struct) {
        return std::nullopt;
    }
    Address base = address;
    for (int depth = 0; base != 0 && depth < deepest_class; ++depth, base = heap.word(base + type_base)) {
        const std::string name = heap.c_string(heap.word(base + type_name), 120);
        type.name = depth == 0 ? to_utf8(name.substr(name.rfind('.') + 1)) : type.name;
        type.family = type.family != Family::None ? type.family : family_of(name);
        add_slots(base, type);
        // Only a class statement gives a name without its module to a type on the heap.
        if ((heap.word(base + type_flags) & flag_heap_type) != 0 && name.find('.') == std::string::npos) {
            continue;
        }
        const Kind kind = name == "_queue.SimpleQueue" && layout.minor >= 13 ? Kind::Ring : kind_of(name);
        if (type.native_name.empty()) {
            type.native_name = to_utf8(name);
            type.native_size = std::min(heap.word(base + type_basic_size), type.basic_size);
            type.kind = kind;
        } else if (type.kind == Kind::Native && kind != Kind::Plain) {
            type.kind = kind;
        }
    }
    type.flags &=
        layout.minor >= 11 ? ~std::uint64_t{0} : ~(flag_inline_values | flag_managed_weakref | flag_managed_dict);
    type.header_size = ((type.flags & flag_collected) != 0 ? collector_header : 0) +
                       ((type.flags & (flag_managed_dict | flag_managed_weakref)) != 0 ? 16 : 0);
    return base == 0 && type.native_name.size() > 1 && !type.name.empty() ? std::optional(std::move(type))
                                                                          : std::nullopt;
}

void Objects::add_slots(Address base, Type& type) const {
    constexpr std::size_t most_slots = 500;
    const Address table = heap.word(base + type_members);
    for (std::size_t index = 0; table != 0 && index < most_slots; ++index) {
        const auto member = heap.get<cpython::Member>(table + index * sizeof(cpython::Member));
        if (member.name == 0) {
            break;
        }
        if (member.is_object() && member.offset >= 16 && static_cast<std::uint64_t>(member.offset) < type.basic_size &&
            std::ranges::count(type.slots, member.offset, &Type::Slot::offset) == 0) {
            type.slots.push_back({member.name, member.offset});
        }
    }
}

std::uint64_t Objects::length_of(Address object, const Type& type) const {
    const std::uint64_t length = heap.word(object + (type.kind == Kind::Set      ? set_length
                                                     : type.kind == Kind::Ring   ? ring_count
                                                     : type.kind == Kind::Stream ? stream_length
                                                                                 : object_length));
    return length >> 40U == 0 ? length : 0;
}

std::string Objects::text_of(Address object, std::size_t longest) {
    const auto state = is(object, Kind::Text) ? heap.get<std::uint32_t>(object + string_state) : 0;
    if ((state & string_compact_bit) == 0) {
        return {};
    }
    const std::size_t length = std::min<std::size_t>(heap.word(object + object_length), longest);
    if ((state & string_ascii_bit) != 0) {
        return heap.bytes(object + layout.ascii_data, length);
    }
    const std::size_t width = std::min((state & string_kind_mask) >> 2U, 4U);
    const std::string units = heap.bytes(object + layout.compact_data, length * width);
    std::string text;
    for (std::size_t at = 0; at < units.size(); at += width) {
        std::uint32_t code = 0;
        std::memcpy(&code, &units[at], width);
        const unsigned following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        text += static_cast<char>((following == 0 ? 0 : 0xFF80U >> following) | code >> (6 * following));
        for (unsigned left = following; left-- > 0;) {
            text += static_cast<char>(0x80U | (code >> (6 * left) & 0x3FU));
        }
    }
    return to_utf8(text);
}

std::optional<std::int64_t> Objects::small_number_of(Address object) {
    const Type* type = type_of(object);
    if (type == nullptr || type->name != "int") {
        return std::nullopt;
    }
    // From 3.12 the count of digits shares its word with the sign, in which 2 is negative.
    const std::uint64_t tag = heap.word(object + object_length);
    const std::uint64_t digits = layout.minor < 12 ? tag : tag % 4 == 2 ? 2 : tag >> 3U;
    return digits > 1 ? std::nullopt
                      : std::optional<std::int64_t>(digits * heap.get<std::uint32_t>(object + integer_digits));
}

}  // namespace memtide::pyheap
