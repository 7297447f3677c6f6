#include "record/census/object_map.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>

#include "model/text.hpp"

namespace memtide::record {
namespace {

using Form = Label::Form;

constexpr std::size_t most_nodes = 150'000;
constexpr std::size_t farthest = 14;
/// Up to here a path begins in the user's code.
constexpr std::size_t near = 6;
constexpr std::uint64_t many = 16;
constexpr std::size_t most_near_items = 1024;
constexpr std::size_t most_far_items = 8;

std::uint64_t with_label(std::uint64_t hash, const Label& label) {
    boost::hash_combine(hash, label.form);
    boost::hash_combine(hash, label.value);
    return hash;
}

std::string describe_key(Objects& objects, Address key) {
    constexpr std::size_t longest_key = 40;
    if (const auto number = objects.small_number_of(key)) {
        return std::to_string(*number);
    }
    const std::string text = objects.text_of(key, longest_key + 1);
    return !text.empty() && text.size() <= longest_key ? '"' + text + '"' : "…";
}

std::string describe_step(Objects& objects, const Reference& step, const Type* from) {
    const std::uint64_t value = step.label.value;
    const Type* to = objects.type_of(step.target);
    switch (step.label.form) {
        case Form::Attribute:
            return (from != nullptr ? "." : "") + objects.text_of(value, 80);
        case Form::Variable:
            return (from != nullptr ? ".<locals>." : "") + objects.text_of(value, 80);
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
                   : to->name == "traceback"          ? ".__traceback__"
                                                      : ".<" + to->name + ">";
        case Form::Same:
            break;
    }
    return "";
}

}  // namespace

class ObjectMap::Walk {
public:
    Walk(ObjectMap& map, Objects& objects, Arrays& arrays) : map_(map), objects_(objects), arrays_(arrays) {}

    void run(const Roots& roots) {
        map_.roots_ = roots.modules();
        map_.roots_.insert(map_.roots_.end(), roots.frames().begin(), roots.frames().end());
        for (const Root& root : map_.roots_) {
            seen_.insert(root.globals);
        }
        for (std::size_t distance = 0; distance < waiting_.size(); ++distance) {
            for (const Root& root : map_.roots_) {
                if (std::cmp_equal(root.distance, distance)) {
                    const std::uint64_t hash = with_label(root.globals + root.turn, {Form::Same, root.code});
                    map_.nodes_.push_back({static_cast<Address>(&root - map_.roots_.data())});
                    enqueue(roots.references_of(root), {.path = hash, .pattern = hash}, distance, 0);
                }
            }
            for (auto& queue = waiting_.at(distance); !queue.empty() && map_.nodes_.size() < most_nodes;
                 queue.pop_front()) {
                visit(queue.front(), distance);
            }
        }
    }

private:
    struct Arrival {
        Node node;
        std::uint64_t path = 0;
        std::uint64_t pattern = 0;
        float weight = 1;
        bool beneath_many = false;
    };

    /// From the node that was added last. `length` is that of the container, if they are its items.
    void enqueue(const References& references, const Arrival& from, std::size_t distance, std::uint64_t length) {
        const bool among_many = length > many;
        const auto taken =
            std::ranges::count_if(references, [](const Reference& each) { return each.label.form != Form::Key; });
        for (const auto& [label, target] : references) {
            const Type* type = seen_.contains(target) ? nullptr : objects_.type_of(target);
            if (type == nullptr || !is_worth_a_visit(target, *type, distance)) {
                continue;
            }
            // Of two names for one thing, the public one is better: Out rather than _oh.
            const bool is_private =
                label.form == Form::Attribute && distance < near && objects_.text_of(label.value, 1) == "_";
            const std::size_t next = distance + (label.form == Form::Same ? 0 : among_many ? 3 : is_private ? 2 : 1);
            if (next < waiting_.size() && waiting_.at(next).size() < most_nodes) {
                waiting_.at(next).push_back(
                    {{target, {label, among_many}, static_cast<Index>(map_.nodes_.size() - 1)},
                     with_label(from.path, label),
                     with_label(from.pattern, among_many ? Label{} : label),
                     from.weight *
                         (among_many ? std::max(1.0F, static_cast<float>(length) / static_cast<float>(taken)) : 1),
                     from.beneath_many || among_many});
            }
        }
    }

    bool is_worth_a_visit(Address object, const Type& type, std::size_t distance) const {
        constexpr std::uint64_t long_text = 16 * kib;
        if (type.kind == Kind::Text || type.kind == Kind::Bytes) {
            return distance < near && objects_.length_of(object, type) >= long_text;
        }
        return type.kind == Kind::Class
                   ? (objects_.heap.word(object + cpython::type_flags) & cpython::flag_heap_type) != 0
                   : type.kind != Kind::Leaf && type.kind != Kind::Module;
    }

    void visit(const Arrival& arrival, std::size_t distance) {
        const Address object = arrival.node.address;
        const Type* type = objects_.type_of(object);
        if (type == nullptr || !seen_.insert(object).second) {
            return;
        }
        map_.by_address_.emplace_back(object, static_cast<Index>(map_.nodes_.size()));
        map_.nodes_.push_back(arrival.node);
        const bool is_near = distance <= near;
        const bool is_replaced = type->kind == Kind::Tuple || (!type->is_container() && type->kind != Kind::ByteArray);
        const auto length = is_near || !is_replaced ? measure(objects_, arrays_, object, *type) : std::nullopt;
        if (length && (is_near || *length > 1)) {
            map_.candidates_.push_back({map_.by_address_.back().second, object, type->address, *length, arrival.path,
                                        arrival.pattern, arrival.weight, is_near, is_replaced});
        }
        enqueue(attributes_of(objects_, object, *type), arrival, distance, 0);
        if (type->is_container()) {
            const std::uint64_t count = objects_.length_of(object, *type);
            const std::size_t most = count <= many                      ? many
                                     : is_near && !arrival.beneath_many ? most_near_items
                                                                        : most_far_items;
            enqueue(items_of(objects_, object, *type, most), arrival, distance, count);
        }
    }

    ObjectMap& map_;
    Objects& objects_;
    Arrays& arrays_;
    /// By distance.
    std::array<std::deque<Arrival>, farthest + 1> waiting_;
    boost::unordered_flat_set<Address> seen_;
};

ObjectMap::ObjectMap(Objects& objects, Arrays& arrays, const Roots& roots) {
    Walk(*this, objects, arrays).run(roots);
    std::ranges::sort(by_address_);
    nodes_.shrink_to_fit();
}

Path ObjectMap::path_to(Index node) const {
    Path path;
    for (; parent_of(node) != none; node = parent_of(node)) {
        path.steps.push_back(nodes_[static_cast<std::size_t>(node)].step);
    }
    std::ranges::reverse(path.steps);
    path.root = roots_[nodes_[static_cast<std::size_t>(node)].address];
    return path;
}

bool ObjectMap::lies_outside(Address object, Index node) const {
    const auto found = std::ranges::lower_bound(by_address_, std::pair(object, none));
    if (found == by_address_.end() || found->first != object) {
        return false;
    }
    Index ancestor = found->second;
    while (ancestor != none && ancestor != node) {
        ancestor = parent_of(ancestor);
    }
    return ancestor == none;
}

std::optional<std::uint64_t> measure(Objects& objects, Arrays& arrays, Address object, const Type& type) {
    if (type.kind == Kind::Array || type.kind == Kind::Tensor) {
        const Payload payload = arrays.payload_of(object, type);
        return payload.graph != 0 ? arrays.depth_of_graph(payload.graph) : payload.elements;
    }
    return type.is_container() || (type.kind >= Kind::Text && type.kind <= Kind::ByteArray)
               ? std::optional(objects.length_of(object, type))
               : std::nullopt;
}

std::optional<Destination> follow(Objects& objects, const Roots& roots, const Path& path, bool with_wildcards) {
    Destination reached;
    const Type* type = nullptr;
    for (const auto& [label, among_many] : path.steps) {
        const bool is_item = label.form >= Form::Value && label.form <= Form::Element;
        const References references = type == nullptr ? roots.references_of(path.root)
                                      : is_item       ? items_of(objects, reached.object, *type, most_near_items)
                                                      : attributes_of(objects, reached.object, *type);
        auto step = std::ranges::find(references, label, &Reference::label);
        if (step == references.end() && with_wildcards && among_many) {
            step = std::ranges::find(references, label.form, [](const Reference& each) { return each.label.form; });
        }
        if (step == references.end() || objects.type_of(step->target) == nullptr) {
            return std::nullopt;
        }
        reached.expression += with_wildcards && among_many ? "[*]" : describe_step(objects, *step, type);
        reached.object = step->target;
        type = objects.type_of(step->target);
    }
    return reached;
}

}  // namespace memtide::record
