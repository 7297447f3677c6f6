#pragma once

#include <unordered_map>

#include "cpython/heap_layout.hpp"
#include "pyheap/heap_reader.hpp"

namespace memtide::pyheap {

/// By the nearest base that is written in C.
enum class Kind {
    /// Refers to nothing that it keeps alive, or to nothing of interest.
    Leaf,
    Text,
    Bytes,
    ByteArray,
    /// An array.array.
    Numbers,
    /// A BytesIO or a StringIO.
    Stream,
    List,
    Tuple,
    Dict,
    Set,
    Deque,
    /// A SimpleQueue from 3.13. Before, it has a list.
    Ring,
    Class,
    Module,
    Function,
    Cell,
    Frame,
    Generator,
    Array,
    Tensor,
    /// Of a class that derives from `object` alone.
    Plain,
    /// Any other, whose fields are not known.
    Native,
};

/// Classes of libraries that their users think of as one thing, whatever is inside.
enum class Family {
    None,
    /// A DataFrame, a Series, an Index or an image.
    Value,
    Model,
    Parameter,
    Optimizer,
};

struct Type {
    struct Slot {
        /// Of a C string.
        Address name;
        std::int64_t offset;
    };

    Address address = 0;
    /// Without its module.
    std::string name;
    /// That of its nearest base in C, with its module.
    std::string native_name;
    Kind kind = Kind::Plain;
    Family family = Family::None;
    std::uint64_t flags = 0;
    std::uint64_t basic_size = 0;
    std::uint64_t item_size = 0;
    std::uint64_t native_size = 0;
    std::int64_t dict_offset = 0;
    /// What CPython allocates in front of an object.
    std::uint64_t header_size = 0;
    std::vector<Slot> slots;

    bool is_container() const { return kind >= Kind::List && kind <= Kind::Ring; }
    /// An item of an lru_cache, which points to its neighbours.
    bool is_cache_link() const { return name == "_lru_list_elem"; }
    bool may_form_chain() const {
        return kind == Kind::Plain || kind == Kind::Function || kind == Kind::Generator ||
               (kind == Kind::Native && !is_cache_link());
    }
    bool is_buffer() const { return kind >= Kind::Text && kind <= Kind::Stream; }
};

/// Tells what lies at an address. Anything may: the heap changes while it is read.
class Objects {
public:
    Objects(HeapReader& reader, int minor, Address none)
        : heap(reader), layout(cpython::layout_of(minor)), heap_layout(cpython::heap_layout_of(minor)), none_(none) {}

    /// Null unless it looks like a live object.
    const Type* type_of(Address object);
    bool is(Address object, Kind kind) {
        const Type* type = type_of(object);
        return type != nullptr && type->kind == kind;
    }
    bool is_container(Address object) {
        const Type* type = type_of(object);
        return type != nullptr && type->is_container();
    }
    bool is_none(Address object) const { return object == none_; }
    std::uint32_t reference_count(Address object) const { return heap.get<std::uint32_t>(object); }
    /// Of a container or a text. 0 if it is absurd.
    std::uint64_t length_of(Address object, const Type& type) const;

    /// Of a str, in UTF-8 and cut to that many characters. Empty for anything else.
    std::string text_of(Address object, std::size_t longest = 200);
    /// Of an int from 0 to 2^30.
    std::optional<std::int64_t> small_number_of(Address object);

    /// The mangled name of a polymorphic C++ object's class. Empty for anything else.
    const std::string& cxx_class_of(Address object);

    HeapReader& heap;
    const cpython::Layout layout;
    const cpython::HeapLayout heap_layout;

private:
    std::optional<Type> read_type(Address address) const;
    void add_slots(Address base, Type& type) const;

    Address none_;
    std::unordered_map<Address, std::optional<Type>> types_;
    /// By virtual table.
    std::unordered_map<Address, std::string> cxx_classes_;
};

}  // namespace memtide::pyheap
