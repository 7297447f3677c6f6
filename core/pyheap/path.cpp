#include "pyheap/path.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"

namespace memtide::pyheap {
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

/// A model keeps its parts in three dicts, and gives them out as attributes: `_modules["fc"]` is written `fc`.
std::string describe_part_of_model(Objects& objects, const Label& label) {
    const std::string name = objects.text_of(label.value, 80);
    return !name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) != 0 ? "[" + name + "]" : "." + name;
}

}  // namespace

bool leads_to_parts_of_model(Objects& objects, const Type& from, const Label& label) {
    return from.family == Family::Model && label.form == Form::Attribute &&
           is_listed(objects.text_of(label.value, 12), "_modules _parameters _buffers");
}

std::optional<Destination> describe_route(Objects& objects, const Roots& roots, const Root& root,
                                          const References& steps, const std::set<std::size_t>& wildcards) {
    Destination reached{.root = root};
    const Type* type = nullptr;
    bool is_in_parts = false;
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const auto& [label, target] = steps[index];
        const Type* next = objects.type_of(target);
        if (next == nullptr) {
            return std::nullopt;
        }
        // Its variables have one name, whether it is running or suspended. One among many needs its [*].
        if (type != nullptr && type->kind == Kind::Generator && !reached.root.is_users() &&
            wildcards.lower_bound(index) == wildcards.begin()) {
            if (const auto own = roots.users_root_of(frame_of(objects, reached.object, *type))) {
                reached = {.root = *own};
            }
        }
        const bool is_part =
            std::exchange(is_in_parts, type != nullptr && index + 1 < steps.size() && !wildcards.contains(index + 1) &&
                                           leads_to_parts_of_model(objects, *type, label));
        const std::string text = wildcards.contains(index) ? "[*]"
                                 : is_in_parts             ? ""
                                 : is_part                 ? describe_part_of_model(objects, label)
                                           : describe_step(objects, label, type, *next, reached.expression.empty());
        // How pandas keeps a table's columns is nothing that its user would know.
        reached.type = reached.type.empty() && type != nullptr && text == "._mgr" ? type->name : reached.type;
        reached.expression += reached.type.empty() ? text : "";
        const bool is_attribute =
            label.form == Form::Attribute || label.form == Form::Slot || label.form == Form::Field;
        reached.owner = is_part ? reached.owner : is_attribute && reached.type.empty() ? reached.object : 0;
        reached.last_owner = reached.owner != 0 ? reached.owner : reached.last_owner;
        reached.object = target;
        type = next;
    }
    return reached;
}

std::optional<Destination> follow(Objects& objects, const Roots& roots, const Path& path) {
    References steps;
    for (const Label& label : path.steps) {
        const Address from = steps.empty() ? 0 : steps.back().target;
        const Type* type = objects.type_of(from);
        const References references = steps.empty()     ? roots.references_of(path.root)
                                      : type == nullptr ? References{}
                                      : label.is_item() ? items_of(objects, from, *type, most_followed_items)
                                                        : attributes_of(objects, from, *type);
        auto step = std::ranges::find(references, label, &Reference::label);
        if (step == references.end() && path.wildcards.contains(steps.size())) {
            step = std::ranges::find(references, label.form, [](const Reference& each) { return each.label.form; });
        }
        if (step == references.end()) {
            return std::nullopt;
        }
        steps.push_back(*step);
    }
    return describe_route(objects, roots, roots.find_again(path.root).value_or(path.root), steps, path.wildcards);
}

}  // namespace memtide::pyheap
