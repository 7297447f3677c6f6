#include "pyheap/variable_walk.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>
#include <numeric>
#include <queue>
#include <random>

#include "pyheap/adapters/native_memory.hpp"
#include "pyheap/adapters/torch.hpp"
#include "pyheap/byte_claims.hpp"
#include "pyheap/path.hpp"

namespace memtide::pyheap {
namespace {

// NOLINTBEGIN(misc-no-recursion): containers lie in containers, to a bounded depth.
class VariableWalk {
    using Index = RetainedTree::Index;
    using Node = RetainedTree::Node;
    using Form = Label::Form;

public:
    VariableWalk(Objects& objects, const Roots& roots, SampledBlocks blocks, const WalkPlan& plan)
        : objects_(objects), roots_(roots), blocks_(blocks), plan_(plan) {}

    RetainedTree run() && {
        tree_.roots = roots_.modules();
        tree_.roots.insert(tree_.roots.end(), roots_.frames().begin(), roots_.frames().end());
        for (const Root& root : tree_.roots) {
            namespaces_.insert(root.globals);
        }
        walk_from([](const Root& root) { return root.is_users(); }, plan_.objects);
        is_in_libraries_ = true;
        walk_from(
            [&](const Root& root) {
                return !root.is_users() && (root.code != 0 || plan_.libraries.contains(root.globals));
            },
            plan_.objects / 3);
        walk_from(
            [&](const Root& root) {
                return plan_.all_libraries && !root.is_users() && root.code == 0 &&
                       !plan_.libraries.contains(root.globals);
            },
            150'000);
        follow_native_objects();
        return std::move(tree_);
    }

private:
    struct Arrival {
        int distance = 0;
        std::int64_t order = 0;
        Reference reference;
        Index parent = RetainedTree::none;
        Index variable = RetainedTree::none;
        /// About how many like it the containers on its way have.
        float like_it = 1;
        bool is_inside = false;

        bool operator<(const Arrival& other) const {
            return std::tie(distance, order) > std::tie(other.distance, other.order);
        }
    };
    /// A container with too many items to follow them before all else has been seen.
    struct LargeContainer {
        Index node;
        std::uint64_t length;
        /// Of an array of objects.
        Address pointers;
    };

    template <class Test>
    void walk_from(Test is_wanted, std::int64_t budget) {
        // What a variable pointed to when its page was first read may have been replaced and freed by now.
        objects_.heap.forget();
        for (const Root& root : tree_.roots) {
            if (!is_wanted(root)) {
                continue;
            }
            const Index node = tree_.size();
            tree_.nodes.push_back({.address = static_cast<Address>(&root - tree_.roots.data())});
            for (const Reference& reference : roots_.references_of(root)) {
                if (!is_worth_a_visit(reference.target, objects_.type_of(reference.target))) {
                    continue;
                }
                // Of two names for one thing, the public one is better: Out[3] rather than _3.
                const bool is_private = root.is_users() && objects_.text_of(reference.label.value, 1) == "_";
                if (root.is_users() && !is_private) {
                    named_.insert(reference.target);
                }
                waiting_.push({root.distance + (is_private ? 3 : root.brevity), ++order_, reference, node,
                               static_cast<Index>(tree_.names.size())});
                tree_.names.push_back({static_cast<Index>(tree_[node].address), reference});
            }
        }
        limit_ = visited_ + 2 * budget;
        is_postponing_ = !is_in_libraries_;
        visit_all(visited_ + budget * (is_in_libraries_ ? 2 : 1) / 2);
        expand_large_containers(std::max(limit_ - budget - visited_, budget / 4), 0);
        // A pool's queue leads to the same futures as the user's list of them, and by a way that is no longer.
        is_postponing_ = false;
        for (const Arrival& arrival : std::exchange(postponed_, {})) {
            waiting_.push(arrival);
        }
        limit_ = visited_ + budget;
        visit_all(visited_ + budget / 4);
        expand_large_containers(budget / 2, 0);
    }

    bool is_worth_a_visit(Address object, const Type* type) {
        if (type == nullptr || type->kind == Kind::Module ||
            (type->kind == Kind::Dict && namespaces_.contains(object))) {
            return false;
        }
        if (type->kind != Kind::Class) {
            // Most objects of libraries are their functions.
            return type->kind != Kind::Function || !is_in_libraries_;
        }
        return (objects_.heap.word(object + cpython::type_flags) & cpython::flag_heap_type) != 0 &&
               (is_in_libraries_ || roots_.is_users_class(object));
    }

    void visit_all(std::int64_t limit) {
        while (!waiting_.empty()) {
            const Arrival arrival = waiting_.top();
            waiting_.pop();
            if (visited_ < limit) {
                visit(arrival);
            } else {
                tree_[arrival.parent].traits |= IsLowerBound;
            }
        }
    }

    Index add_node(Index parent, Reference reference, const Type* type) {
        const Node& above = tree_[parent];
        tree_.nodes.push_back(
            {.address = reference.target,
             .label = reference.label,
             .type = type,
             .parent = parent,
             .variable = above.variable,
             .role = above.role,
             .is_inside = above.is_inside,
             .is_among_many = above.is_among_many || (reference.label.is_item() && parent == expanding_)});
        return tree_.size() - 1;
    }

    void visit(const Arrival& arrival) {
        const Address object = arrival.reference.target;
        const Type* type = objects_.type_of(object);
        if (type == nullptr) {
            return;
        }
        const Payload payload = nodes_.contains(object) ? Payload{} : payload_of(objects_, object, *type);
        // A small view has its base only if nothing else does.
        if (is_postponing_ && payload.larger_base != 0 && !arrival.is_inside && !tree_[arrival.parent].is_among_many &&
            arrival.parent != expanding_) {
            return postponed_.push_back(arrival);
        }
        if (const auto [entry, added] = nodes_.try_emplace(object, tree_.size()); !added) {
            return claims_.meet_again(entry->second, arrival.variable);
        }
        ++visited_;
        const Index node = add_node(arrival.parent, arrival.reference, type);
        tree_[node].variable = arrival.variable;
        tree_[node].is_inside = arrival.is_inside;
        tree_[node].references = objects_.reference_count(object);
        assign_role(node);
        for (const AddressRange& part : storage_of(objects_, object, *type)) {
            claims_.add_storage(node, part);
        }
        tree_[node].own += type->kind == Kind::Deque && !plan_.on_gpus
                               ? 8 * static_cast<double>(objects_.length_of(object, *type))
                               : 0;
        if (type->kind == Kind::Array || type->kind == Kind::Tensor) {
            add_payload(node, payload);
        } else if (may_keep_native_memory(*type) && !plan_.on_gpus) {
            native_objects_.push_back(node);
        }
        for (const Reference& attribute : attributes_of(objects_, object, *type)) {
            // The links of an lru_cache are the items of its dict too.
            const Type* next = objects_.type_of(attribute.target);
            if (next != nullptr &&
                !(next->is_cache_link() && (type->is_cache_link() || type->name == "_lru_cache_wrapper"))) {
                offer(node, attribute, arrival, leads_inside(node, attribute));
            }
        }
        if (type->is_container()) {
            offer_items(node, arrival);
        }
    }

    void assign_role(Index index) {
        Node& node = tree_[index];
        const Type* above = tree_[node.parent].type;
        if (node.type->family == Family::Parameter && node.type->kind == Kind::Tensor) {
            node.role = Role::Parameters;
        } else if (above != nullptr && above->family == Family::Optimizer && node.label.form == Form::Attribute &&
                   objects_.text_of(node.label.value, 6) == "state") {
            node.role = Role::OptimizerState;
        }
    }

    /// A model's parameters and a table's columns belong to it, although an optimizer or a view has a shorter way
    /// there.
    bool leads_inside(Index node, const Reference& attribute) {
        const Type& type = *tree_[node].type;
        if (type.family == Family::Model) {
            return leads_to_parts_of_model(objects_, type, attribute.label);
        }
        return !named_.contains(attribute.target) &&
               (tree_[node].is_inside || type.family == Family::Value || type.kind == Kind::Array);
    }

    void offer_items(Index node, Arrival from) {
        const Address container = tree_[node].address;
        const Type& type = *tree_[node].type;
        const std::uint64_t length = objects_.length_of(container, type);
        from.like_it *= static_cast<float>(std::max<std::uint64_t>(length, 1));
        if (length > (from.is_inside ? 1024 : from.like_it > 2048 ? 8 : 64)) {
            large_.push_back({node, length, 0});
            return;
        }
        for (const Reference& item : items_of(objects_, container, type, 4096)) {
            offer(node, item, from, from.is_inside);
        }
    }

    void offer(Index parent, const Reference& reference, const Arrival& from, bool is_inside) {
        const Type* type = objects_.type_of(reference.target);
        if (!is_worth_a_visit(reference.target, type) || add_if_small_and_private(parent, reference, *type)) {
            return;
        }
        if (const auto due = containers_of_items_.find(reference.target);
            due != containers_of_items_.end() && due->second != parent && !nodes_.contains(reference.target)) {
            return;
        }
        const bool is_free = is_inside || reference.label.form == Form::Same;
        ++order_;
        const Arrival arrival{from.distance + (is_free ? 0 : 1),
                              is_free ? -order_ : order_,
                              reference,
                              parent,
                              from.variable,
                              from.like_it,
                              is_inside};
        if (is_postponing_ && !is_free && !tree_[parent].is_among_many &&
            is_private_to_a_library(parent, reference.label)) {
            postponed_.push_back(arrival);
        } else {
            waiting_.push(arrival);
        }
    }

    bool is_private_to_a_library(Index owner, const Label& label) {
        if (label.form != Form::Attribute || objects_.text_of(label.value, 1) != "_") {
            return false;
        }
        const Type* type = tree_[owner].type;
        const auto [entry, added] = users_types_.try_emplace(type);
        entry->second = added ? type->kind == Kind::Class || roots_.is_users_class(type->address) : entry->second;
        return !entry->second;
    }

    /// Numbers and short texts are most of all objects, and need no node if they cannot be reached twice.
    bool add_if_small_and_private(Index parent, const Reference& reference, const Type& type) {
        const Address object = reference.target;
        if ((type.kind != Kind::Leaf && type.kind != Kind::Text && type.kind != Kind::Bytes) ||
            objects_.reference_count(object) != 1) {
            return false;
        }
        const AddressRange storage = storage_of(objects_, object, type).front();
        if (storage.length() >= ByteClaims::smallest_buffer || block_at(blocks_, object) != nullptr) {
            return false;
        }
        ++visited_;
        (reference.label.is_item() ? tree_[parent].of_items : tree_[parent].own) += claims_.size_of_small(storage);
        return true;
    }

    /// It gets a node, since several objects can share it.
    void add_buffer(Index parent, AddressRange range, std::uint32_t users, std::optional<Role> role) {
        if (range.length() > 0) {
            const Index node = add_node(parent, {{}, range.start}, nullptr);
            tree_[node].references = users;
            tree_[node].role = role ? role : tree_[node].role;
            claims_.claim(node, range);
        }
    }

    /// Empty if it does not lie where the plan asks for.
    AddressRange counted_part_of(const Payload& payload) {
        const bool is_on_gpu = payload.on_device && payload.buffer.start != 0;
        tree_.has_gpu_tensors = tree_.has_gpu_tensors || is_on_gpu;
        return (plan_.on_gpus ? is_on_gpu : !payload.on_device) ? payload.buffer : AddressRange{};
    }

    void add_payload(Index node, const Payload& payload) {
        const bool has_its_base = payload.larger_base != 0 && !named_.contains(payload.larger_base) &&
                                  !nodes_.contains(payload.larger_base) && !claims_.owner_of(payload.larger_base);
        tree_[node].traits |= has_its_base ? IsSmallView : 0U;
        add_buffer(node, counted_part_of(payload), payload.users, std::nullopt);
        if (payload.has_objects) {
            large_.push_back({node, payload.elements, payload.buffer.start});
        }
        const Payload gradient = Torch(objects_).payload_of(payload.gradient);
        add_buffer(node, counted_part_of(gradient), gradient.users, Role::Gradients);
        if (payload.graph != 0) {
            graphs_.emplace_back(node, payload.graph);
        }
    }

    /// The shortest come first, and leave to the others what they do not need of the budget.
    void expand_large_containers(std::int64_t budget, int depth) {
        constexpr int deepest_nesting = 16;
        constexpr std::int64_t least = 8;
        std::vector<LargeContainer> containers = std::exchange(large_, {});
        std::ranges::stable_sort(containers, {}, &LargeContainer::length);
        const std::int64_t end = visited_ + budget;
        for (auto next = containers.begin(); next != containers.end(); ++next) {
            if (depth < deepest_nesting && visited_ < limit_) {
                expand(*next, std::max((end - visited_) / (containers.end() - next), least), depth);
            } else {
                tree_[next->node].traits |= IsLowerBound;
            }
        }
    }

    References some_items_of(const LargeContainer& container, std::size_t most) {
        if (container.pointers == 0) {
            return items_of(objects_, tree_[container.node].address, *tree_[container.node].type, most);
        }
        return items_at(objects_, container.pointers, container.length, most);
    }

    /// Takes items at random until the budget is used, so that they can stand for the rest.
    void expand(const LargeContainer& container, std::int64_t budget, int depth) {
        const References items = some_items_of(container, std::min(plan_.most_items, static_cast<std::size_t>(budget)));
        const std::size_t per_item = !items.empty() && items.front().is_key() ? 2 : 1;
        // Neighbours mostly lie on the same pages.
        const std::size_t run = per_item * std::clamp<std::size_t>(items.size() / 256, 1, 64);
        std::vector<std::size_t> runs((items.size() + run - 1) / run);
        std::iota(runs.begin(), runs.end(), 0);
        std::ranges::shuffle(runs, random_);
        // Items that lead to one another all belong to the container, and not to the first that is read.
        for (const Reference& item :
             items.size() >= per_item * container.length ? std::span(items) : std::span<const Reference>{}) {
            containers_of_items_.try_emplace(item.target, container.node);
        }
        const std::int64_t end = visited_ + budget;
        const Arrival from{.variable = tree_[container.node].variable};
        const bool is_inside = tree_[container.node].is_inside;
        double taken = 0;
        for (const std::size_t number : runs) {
            for (std::size_t index = number * run;
                 index < std::min((number + 1) * run, items.size()) && (visited_ < end || taken < 2);
                 index += per_item) {
                expanding_ = container.node;
                for (const Reference& part :
                     std::span(items).subspan(index, std::min(per_item, items.size() - index))) {
                    offer(container.node, part, from, is_inside);
                }
                visit_all(limit_);
                if (!large_.empty()) {
                    expand_large_containers(budget / std::min<std::int64_t>(std::ssize(items), 32), depth + 1);
                }
                ++taken;
            }
        }
        tree_[container.node].item_weight =
            static_cast<float>(std::max(1.0, static_cast<double>(container.length) / std::max(taken, 1.0)));
    }

    /// These come last, since their pointers are less sure than any other way to a buffer.
    void follow_native_objects() {
        int graph_nodes_left = static_cast<int>(plan_.objects / 20);
        std::unordered_set<Address> seen;
        for (const auto& [node, graph] : graphs_) {
            const Index saved = add_node(node, {}, nullptr);
            tree_[saved].role = Role::Activations;
            for (const Payload& payload : Torch(objects_).saved_in_graph(graph, seen, graph_nodes_left)) {
                const AddressRange range = counted_part_of(payload);
                // A graph also saves the parameters, which it does not share in any sense that matters.
                if (range.length() > 0 && !claims_.owner_of(range.start)) {
                    claims_.claim(saved, range);
                }
            }
            tree_[node].traits |= graph_nodes_left <= 0 ? IsLowerBound : 0U;
        }
        std::int64_t budget = plan_.objects;
        limit_ = visited_ + plan_.objects / 4;
        // NOLINTNEXTLINE(modernize-loop-convert): more are found on the way.
        for (std::size_t index = 0; index < native_objects_.size(); ++index) {
            const Index node = native_objects_[index];
            // One linked structure must not use up what the others need.
            std::int64_t share = std::max(budget / 2, std::min<std::int64_t>(budget, 64));
            budget -= share;
            follow_native_object(node, share);
            budget += std::max<std::int64_t>(share, 0);
        }
    }

    void follow_native_object(Index node, std::int64_t& budget) {
        const Arrival from{.variable = tree_[node].variable};
        const auto is_kept = [&](Address address) {
            const auto owner = claims_.owner_of(address);
            if (owner && tree_[*owner].variable != from.variable && tree_[*owner].sharer == RetainedTree::none) {
                tree_[*owner].sharer = tree_[*owner].address == address ? from.variable : RetainedTree::none;
            }
            return owner.has_value();
        };
        const auto keep = [&](AddressRange range) {
            range.length() >= ByteClaims::smallest_buffer ? add_buffer(node, range, 1, std::nullopt)
                                                          : claims_.claim(node, range);
        };
        const auto refer_to = [&](Address object) {
            if (!nodes_.contains(object)) {
                offer(node, {{Form::Field, 0}, object}, from, true);
            }
        };
        if (!follow_native_pointers(objects_, blocks_, tree_[node].address, *tree_[node].type, budget,
                                    {is_kept, keep, refer_to})) {
            tree_[node].traits |= IsLowerBound;
        }
        visit_all(limit_);
        expand_large_containers(plan_.objects / 64, 0);
    }

    Objects& objects_;
    const Roots& roots_;
    SampledBlocks blocks_;
    const WalkPlan& plan_;
    RetainedTree tree_;
    ByteClaims claims_{tree_, objects_, blocks_, plan_};

    std::priority_queue<Arrival> waiting_;
    /// Small views, and what lies behind the private attributes of libraries' objects, until all else has been seen.
    std::vector<Arrival> postponed_;
    bool is_postponing_ = false;
    boost::unordered_flat_map<const Type*, bool> users_types_;
    std::vector<LargeContainer> large_;
    std::vector<Index> native_objects_;
    std::vector<std::pair<Index, Address>> graphs_;
    boost::unordered_flat_map<Address, Index> nodes_;
    boost::unordered_flat_map<Address, Index> containers_of_items_;
    boost::unordered_flat_set<Address> namespaces_;
    /// What the user's public variables refer to.
    boost::unordered_flat_set<Address> named_;
    // NOLINTNEXTLINE(cert-msc51-cpp, bugprone-random-generator-seed): a heap that has not changed should give the same
    // sizes.
    std::minstd_rand random_;
    std::int64_t order_ = 0;
    std::int64_t visited_ = 0;
    std::int64_t limit_ = 0;
    Index expanding_ = RetainedTree::none;
    bool is_in_libraries_ = false;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

RetainedTree walk_variables(Objects& objects, const Roots& roots, SampledBlocks blocks, const WalkPlan& plan) {
    RetainedTree tree = VariableWalk(objects, roots, blocks, plan).run();
    tree.compute_retained_sizes();
    return tree;
}

}  // namespace memtide::pyheap
