#include "pyheap/owner.hpp"

#include "model/text.hpp"

namespace memtide::pyheap {
namespace {

constexpr std::size_t most_bases = 16;

/// Those that only empty come before those that end the object's use.
std::string release_method_of(Objects& objects, Address type) {
    std::vector<References> namespaces;
    for (Address base = type; base != 0 && namespaces.size() < most_bases;
         base = objects.heap.word(base + cpython::type_base)) {
        namespaces.push_back(namespace_of(objects, objects.heap.word(base + cpython::type_dict)));
    }
    for (const char* name : {"cache_clear", "clear_cache", "reset", "clear", "flush", "close", "shutdown", "dispose"}) {
        if (std::ranges::any_of(namespaces, [&](const auto& each) { return find_by_name(objects, each, name) != 0; })) {
            return name;
        }
    }
    return {};
}

/// Only bounds that the container's own class enforces count. These are of queues, cachetools and Django's caches.
std::optional<std::int64_t> capacity_of(Objects& objects, const Destination& destination, const Type* owner) {
    std::int64_t capacity = 0;
    if (objects.is(destination.object, Kind::Deque)) {
        capacity = objects.heap.get<std::int64_t>(destination.object + cpython::deque_capacity);
    }
    if (owner != nullptr && owner->name == "_lru_cache_wrapper") {
        const bool is_its_table = objects.heap.word(destination.owner + cpython::cache_table) == destination.object;
        capacity = is_its_table ? objects.heap.get<std::int64_t>(destination.owner + cpython::cache_capacity) : 0;
    } else if (owner != nullptr && capacity <= 0) {
        const References attributes = attributes_of(objects, destination.owner, *owner);
        for (const char* name : {"maxsize", "_maxsize", "_Cache__maxsize", "_max_entries"}) {
            capacity = objects.small_number_of(find_by_name(objects, attributes, name)).value_or(capacity);
        }
    }
    return capacity > 0 && capacity < std::int64_t{1} << 40U ? std::optional(capacity) : std::nullopt;
}

}  // namespace

std::vector<std::string> classes_of_owner(Objects& objects, Address object) {
    const Type* owner = objects.type_of(object);
    std::vector<std::string> names;
    for (Address base = owner == nullptr             ? 0
                        : owner->kind == Kind::Class ? object
                                                     : owner->address;
         base != 0 && names.size() < most_bases; base = objects.heap.word(base + cpython::type_base)) {
        const std::string name = to_utf8(objects.heap.c_string(objects.heap.word(base + cpython::type_name), 120));
        names.push_back(name.substr(name.rfind('.') + 1));
    }
    return names;
}

Holder describe_holder(Objects& objects, const Roots& roots, const Destination& destination) {
    const Type* owner = objects.type_of(destination.owner);
    Holder holder{.kind = destination.root.code != 0 ? HolderKind::Local : HolderKind::Global,
                  .module = roots.module_name_of(destination.root),
                  .function = roots.function_name_of(destination.root),
                  .expression = destination.expression,
                  .type = destination.type,
                  .capacity = capacity_of(objects, destination, owner)};
    if (const auto classes = classes_of_owner(objects, destination.owner); !classes.empty()) {
        holder.owner = classes.front();
        holder.release_method =
            release_method_of(objects, owner->kind == Kind::Class ? destination.owner : owner->address);
    }
    return holder;
}

}  // namespace memtide::pyheap
