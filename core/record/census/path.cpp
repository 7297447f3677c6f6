#include "record/census/path.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"

namespace memtide::record {
namespace {

using Form = Label::Form;

std::string describe_key(Objects& objects, Address key) {
    constexpr std::size_t longest_key = 40;
    if (const auto number = objects.small_number_of(key)) {
        return std::to_string(*number);
    }
    const std::string text = objects.text_of(key, longest_key + 1);
    return !text.empty() && text.size() <= longest_key ? '"' + text + '"' : "…";
}

std::string describe_step(Objects& objects, const Label& label, const Type* from, const Type& to, bool is_first) {
    const std::uint64_t value = label.value;
    switch (label.form) {
        case Form::Attribute:
            return (is_first ? "" : ".") + objects.text_of(value, 80);
        case Form::Variable:
            return (is_first ? "" : ".<locals>.") + objects.text_of(value, 80);
        case Form::ClosureVariable:
            return ".<closure>." + objects.text_of(value, 80);
        case Form::Slot:
            return "." + to_utf8(objects.heap.c_string(value, 80));
        case Form::Value:
            return "[" + describe_key(objects, value) + "]";
        case Form::Index:
            return fmt::format("[{}]", value);
        case Form::Key:
        case Form::Element:
            return "[…]";
        case Form::Defaults:
            return value == 0 ? ".__defaults__" : ".__kwdefaults__";
        case Form::Field:
            return from->name == "_lru_cache_wrapper" ? ".<cache>"
                   : from->name == "SimpleQueue"      ? ""
                   : to.name == "traceback"           ? ".__traceback__"
                                                      : ".<" + to.name + ">";
        case Form::Same:
            break;
    }
    return "";
}

}  // namespace

std::optional<Destination> follow(Objects& objects, const Roots& roots, const Path& path) {
    Destination reached{.root = path.root};
    const Type* type = nullptr;
    for (std::size_t index = 0; index < path.steps.size(); ++index) {
        const Label& label = path.steps[index];
        const bool is_wildcard = path.wildcards.contains(index);
        const References references = type == nullptr   ? roots.references_of(path.root)
                                      : label.is_item() ? items_of(objects, reached.object, *type, most_followed_items)
                                                        : attributes_of(objects, reached.object, *type);
        auto step = std::ranges::find(references, label, &Reference::label);
        if (step == references.end() && is_wildcard) {
            step = std::ranges::find(references, label.form, [](const Reference& each) { return each.label.form; });
        }
        const Type* next = step != references.end() ? objects.type_of(step->target) : nullptr;
        if (next == nullptr) {
            return std::nullopt;
        }
        // Its variables have one name, whether it is running or suspended. One among many needs its [*].
        if (type != nullptr && type->kind == Kind::Generator && !reached.root.is_users() &&
            path.wildcards.lower_bound(index) == path.wildcards.begin()) {
            if (const auto own = roots.users_root_of(frame_of(objects, reached.object, *type))) {
                reached = {.root = *own};
            }
        }
        const std::string text =
            is_wildcard ? "[*]" : describe_step(objects, step->label, type, *next, reached.expression.empty());
        // How pandas keeps a table's columns is nothing that its user would know.
        reached.type = reached.type.empty() && type != nullptr && text == "._mgr" ? type->name : reached.type;
        reached.expression += reached.type.empty() ? text : "";
        const bool is_attribute =
            label.form == Form::Attribute || label.form == Form::Slot || label.form == Form::Field;
        reached.owner = is_attribute && reached.type.empty() ? reached.object : 0;
        reached.object = step->target;
        type = next;
    }
    return reached;
}

}  // namespace memtide::record
