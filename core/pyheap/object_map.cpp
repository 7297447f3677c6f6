#include "pyheap/object_map.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>

#include "pyheap/contents.hpp"

namespace memtide::pyheap {
namespace {

using Form = Label::Form;
using Addresses = boost::unordered_flat_set<Address>;
using PathHashes = boost::unordered_flat_set<std::uint64_t>;

constexpr std::size_t farthest = 16;
constexpr std::uint64_t many = 16;
/// Of a library's container, or of one among many.
constexpr std::size_t few_items = 8;

std::uint64_t with_label(std::uint64_t hash, const Label& label) {
    boost::hash_combine(hash, label.form);
    boost::hash_combine(hash, label.value);
    return hash;
}

}  // namespace

class ObjectMap::Walk {
public:
    Walk(ObjectMap& map, Objects& objects, const Roots& roots, RootSet root_set)
        : map_(map),
          objects_(objects),
          roots_(roots),
          root_set_(root_set),
          most_nodes_(root_set == RootSet::UsersCode ? 25'000 : 150'000) {}

    /// Variables whose targets have also turned up among a container's items.
    const PathHashes& loop_variables() const { return loop_variables_; }

    /// A variable among the `last_resorts` names its target only if nothing else does.
    void run(PathHashes last_resorts) {
        last_resorts_ = std::move(last_resorts);
        map_.roots_ = roots_.modules();
        map_.roots_.insert(map_.roots_.end(), roots_.frames().begin(), roots_.frames().end());
        for (const Root& root : map_.roots_) {
            seen_.insert(root.globals);
        }
        for (std::size_t distance = 0; distance < waiting_.size(); ++distance) {
            // What a variable pointed to when its page was first read may have been replaced and freed by now.
            if (std::ranges::any_of(map_.roots_, [&](const Root& root) {
                    return root.is_users() && std::cmp_equal(root.distance, distance);
                })) {
                objects_.heap.forget();
            }
            for (const Root& root : map_.roots_) {
                if (std::cmp_equal(root.distance, distance) &&
                    (root.is_users() || root.code != 0 || root_set_ == RootSet::Everything)) {
                    const std::uint64_t hash = with_label(root.key(), {Form::Same});
                    map_.nodes_.push_back({static_cast<Address>(&root - map_.roots_.data())});
                    enqueue(roots_.references_of(root), {.path = hash, .pattern = hash, .from_user = root.is_users()},
                            distance, 0);
                    if (root.is_users() && root.code != 0) {
                        read_frames_.insert(root.frame);
                    }
                }
            }
            for (auto& queue = waiting_.at(distance); !queue.empty() && map_.nodes_.size() < most_nodes_;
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
        bool from_user = false;
    };

    /// From the node that was added last. `length` is that of the container, if they are its items.
    void enqueue(const References& references, const Arrival& from, std::size_t distance, std::uint64_t length) {
        const bool among_many = length > many;
        const auto taken = std::ranges::count_if(references, [](const Reference& each) { return !each.is_key(); });
        for (const auto& [label, target] : references) {
            const bool is_variable = map_.nodes_.back().parent == none;
            const std::uint64_t path = with_label(from.path, label);
            if (is_variable && from.from_user && objects_.is_container(target)) {
                variables_[target].push_back(path);
            } else if (label.is_item() && length > 2 && variables_.contains(target) && are_all_containers(references)) {
                loop_variables_.insert(variables_[target].begin(), variables_[target].end());
            }
            const Type* type = seen_.contains(target) ? nullptr : objects_.type_of(target);
            if (type == nullptr || !is_worth_a_visit(target, *type, from.from_user)) {
                continue;
            }
            // Of two names for one thing, the public one is better: Out rather than _oh.
            const bool is_private =
                label.form == Form::Attribute && from.from_user && objects_.text_of(label.value, 1) == "_";
            const std::size_t next = distance + (last_resorts_.contains(path) ? 9
                                                 : label.form == Form::Same   ? 0
                                                 : among_many                 ? 3
                                                 : is_private                 ? 2
                                                                              : 1);
            const bool from_user = from.from_user || is_users(*type);
            // A worker's dataset, or a server's handler, is a local of a library's frame, or close to one.
            const bool in_reach =
                from_user || root_set_ == RootSet::Everything ||
                (next <= Root::library_distance + 3 && type->kind != Kind::Class && type->kind != Kind::Function);
            if (in_reach && next < waiting_.size() && waiting_.at(next).size() < most_nodes_) {
                waiting_.at(next).push_back(
                    {{target, label.value, static_cast<Index>(map_.nodes_.size() - 1), label.form},
                     path,
                     with_label(from.pattern, label.is_item() ? Label{} : label),
                     from.weight *
                         (among_many ? std::max(1.0F, static_cast<float>(length) / static_cast<float>(taken)) : 1),
                     from.beneath_many || among_many,
                     from_user});
            }
        }
    }

    /// Unlike those of a copy of a namespace.
    bool are_all_containers(const References& items) const {
        return std::ranges::all_of(
            items, [&](const Reference& each) { return each.is_key() || objects_.is_container(each.target); });
    }

    bool is_users(const Type& type) {
        const auto [entry, added] = users_classes_.try_emplace(&type);
        if (added) {
            entry->second = (type.flags & cpython::flag_heap_type) != 0 && roots_.is_users_class(type.address);
        }
        return entry->second;
    }

    bool is_worth_a_visit(Address object, const Type& type, bool from_user) const {
        constexpr std::uint64_t long_text = 16 * kib;
        if (type.kind == Kind::Text || type.kind == Kind::Bytes) {
            return from_user && objects_.length_of(object, type) >= long_text;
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
        map_.by_address_.push_back(static_cast<Index>(map_.nodes_.size()));
        map_.nodes_.push_back(arrival.node);
        const bool is_replaced = type->kind == Kind::Tuple || type->kind == Kind::Text || type->kind == Kind::Bytes ||
                                 (!type->is_container() && !type->is_buffer());
        // Of a chain only the head is measured, and not the heads of many.
        const bool is_measured = type->may_form_chain()
                                     ? arrival.from_user && !arrival.beneath_many && !chained_.contains(type)
                                     : arrival.from_user || !is_replaced;
        const auto length = is_measured ? measure(objects_, object, *type) : std::nullopt;
        if (length && (arrival.from_user || *length > 0)) {
            const bool is_depth = is_measured_by_depth(objects_, object, *type);
            const std::uint64_t salt = is_depth ? 1 : 0;
            map_.candidates_.push_back({map_.by_address_.back(), object, type->address, *length, arrival.path + salt,
                                        arrival.pattern + salt, arrival.weight, is_replaced, arrival.from_user,
                                        is_depth, seems_to_have_only_keys(objects_, object, *type)});
        }
        if (length && type->may_form_chain()) {
            chained_.insert(type);
        }
        // Read again, as through a traceback, it could give a second name to a variable that has been set since.
        if (read_frames_.contains(frame_of(objects_, object, *type))) {
            return;
        }
        References attributes = attributes_of(objects_, object, *type);
        if (type->kind == Kind::Stream) {
            // Its buffer grows with it, and is no better name for it.
            std::erase_if(attributes, [](const Reference& each) { return each.label.form == Form::Field; });
        }
        enqueue(attributes, arrival, distance, 0);
        if (type->is_container()) {
            const std::uint64_t count = objects_.length_of(object, *type);
            const std::size_t most = count <= many                                ? many
                                     : arrival.from_user && !arrival.beneath_many ? most_followed_items
                                                                                  : few_items;
            enqueue(items_of(objects_, object, *type, most), arrival, distance, count);
        }
    }

    ObjectMap& map_;
    Objects& objects_;
    const Roots& roots_;
    RootSet root_set_;
    std::size_t most_nodes_;
    /// By distance.
    std::array<std::deque<Arrival>, farthest + 1> waiting_;
    Addresses seen_;
    Addresses read_frames_;
    /// Their paths, by target.
    boost::unordered_flat_map<Address, std::vector<std::uint64_t>> variables_;
    PathHashes loop_variables_;
    PathHashes last_resorts_;
    boost::unordered_flat_set<const Type*> chained_;
    boost::unordered_flat_map<const Type*, bool> users_classes_;
};

ObjectMap::ObjectMap(Objects& objects, const Roots& roots, RootSet root_set) {
    Walk first(*this, objects, roots, root_set);
    first.run({});
    if (root_set == RootSet::UsersCode && !first.loop_variables().empty()) {
        // After `for rows in table.values()`, table["b"] is a better name than rows.
        *this = {};
        Walk(*this, objects, roots, root_set).run(first.loop_variables());
    }
    std::ranges::sort(by_address_, {}, [&](Index index) { return node_at(index).address; });
    nodes_.shrink_to_fit();
    by_address_.shrink_to_fit();
    candidates_.shrink_to_fit();
}

Path ObjectMap::path_to(Index node) const {
    Path path;
    for (; node_at(node).parent != none; node = node_at(node).parent) {
        path.steps.push_back({node_at(node).label_form, node_at(node).label_value});
    }
    std::ranges::reverse(path.steps);
    path.root = roots_[node_at(node).address];
    return path;
}

ObjectMap::Place ObjectMap::place_of(Address object, std::span<const Index> nodes) const {
    const auto found =
        std::ranges::lower_bound(by_address_, object, {}, [&](Index index) { return node_at(index).address; });
    if (found == by_address_.end() || node_at(*found).address != object) {
        return Place::Unknown;
    }
    Index ancestor = *found;
    while (ancestor != none && !std::ranges::binary_search(nodes, ancestor)) {
        ancestor = node_at(ancestor).parent;
    }
    return ancestor == none ? Place::Elsewhere : Place::Beneath;
}

}  // namespace memtide::pyheap
