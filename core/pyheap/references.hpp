#pragma once

#include "pyheap/objects.hpp"

namespace memtide::pyheap {

/// How one object gets to another. It stays the same from one pass to the next for as long as that does.
struct Label {
    enum class Form : std::uint8_t {
        // With the address of a str.
        Attribute,
        Variable,
        ClosureVariable,
        /// With the address of a C string.
        Slot,
        /// With the address of the key.
        Value,
        /// With its number.
        Index,
        /// A key of a dict, or an element of a set.
        Key,
        Element,
        /// With its offset, in an object whose fields have no names.
        Field,
        Defaults,
        /// Through a cell.
        Same,
    };

    Form form = Form::Same;
    std::uint64_t value = 0;

    bool is_item() const { return form >= Form::Value && form <= Form::Element; }
    bool operator==(const Label&) const = default;
};

struct Reference {
    Label label;
    Address target = 0;

    bool is_key() const { return label.form == Label::Form::Key; }
};
using References = std::vector<Reference>;

/// Some of a container's items: all if there are at most `most`, and otherwise runs from its start to its end. The key
/// of a dict comes before its value.
References items_of(Objects& objects, Address container, const Type& type, std::size_t most);
/// The same for an array of pointers.
References items_at(Objects& objects, Address pointers, std::uint64_t count, std::size_t most);
/// Attributes, slots, closures, the variables of frames and whatever else an object of unknown layout points to.
References attributes_of(Objects& objects, Address object, const Type& type);
/// The structure of a frame object's or a generator's frame, which is an object itself only up to 3.10. Otherwise 0.
Address frame_of(Objects& objects, Address object, const Type& type);
Address code_of_frame(Objects& objects, Address frame);
/// In the order in which a frame has them. Its stack of values follows the last.
std::vector<Address> variable_names(Objects& objects, Address code);
References variables_of(Objects& objects, Address frame);
/// A dict's values as attributes.
References namespace_of(Objects& objects, Address dict);
/// Its first few, among which a module has its name and its file.
References start_of_namespace(Objects& objects, Address dict);
/// As the collector sees them: an instance refers to its dict, and only that to the attributes.
std::vector<Address> referents_of(Objects& objects, Address object, const Type& type, std::size_t most_items);
/// The block that a container gives up for a larger one as it grows. 0 if it grows in another way.
Address table_of(Objects& objects, Address container, const Type& type);
/// 0 if there is none.
Address find_by_name(Objects& objects, const References& references, std::string_view name);

/// The object for which a block was allocated. Nothing if it is a buffer, or has been freed.
std::optional<Address> object_in(Objects& objects, system::AddressRange block);
/// The object itself, and what it has allocated for its own fields.
std::vector<system::AddressRange> storage_of(Objects& objects, Address object, const Type& type);

}  // namespace memtide::pyheap
