#include "record/census/variable_census.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <cmath>

#include "pyheap/contents.hpp"
#include "pyheap/owner.hpp"
#include "pyheap/variable_walk.hpp"

namespace memtide::record {

using namespace pyheap;

/// The libraries are walked once memory has grown much without the variables that are known.
void VariableCensus::choose_libraries(const CensusRequest& request) {
    const Bytes known = unexplained_in_libraries_.value_or(Bytes{});
    plan_.all_libraries = request.asked || (!plan_.on_gpus && unexplained_ &&
                                            (*unexplained_ - known).count > std::max(32 * mib, level_.count / 3));
}

void VariableCensus::take(CensusPass& pass) {
    const CensusRequest& request = pass.request;
    level_ = plan_.on_gpus ? request.on_gpus : request.own_memory;
    choose_libraries(request);
    const Time now = request.clock.now();
    const RetainedTree tree = walk_variables(pass.objects, pass.roots, request.blocks, plan_);
    const Variables variables(pass.objects, pass.roots, tree);
    VariableSnapshot snapshot{pass.image, now, level_, variables.total(), variables.roles(), {}, plan_.on_gpus};
    std::vector<Index> listed_nodes;
    for (Variables::Listed& listed : variables.list({std::max(mib, level_.count / 1000)})) {
        listed_nodes.push_back(listed.node);
        if (listed.variable.has(IsOfLibrary) && listed.root.code == 0) {
            plan_.libraries.insert(listed.root.globals);
        }
        note_last_use(pass, listed);
        snapshot.variables.push_back(std::move(listed.variable));
    }
    unexplained_ = level_ - snapshot.total;
    // What is new after many imports is mostly their code.
    const bool has_imported = tree.roots.size() > std::exchange(roots_seen_, tree.roots.size()) + 20;
    unexplained_in_libraries_ = plan_.all_libraries || has_imported ? unexplained_ : unexplained_in_libraries_;
    pass.found.emplace_back(std::move(snapshot));
    note_reached_stacks(tree, request.blocks);

    std::vector<Grown> grown;
    std::erase_if(histories_, [](auto& each) { return each.second.misses > 2; });
    for (auto& [path, history] : histories_) {
        ++history.misses;
    }
    for (const Index variable : variables.large_parts_of(RetainedTree::none)) {
        const Root& root = tree.roots[tree[tree[variable].parent].address];
        follow_sizes(variables, variable, root.key(), now, grown);
    }
    for (const Grown& each : grown) {
        report_holder(pass, variables, each, now);
    }
    // On request every listed variable is a holder, which links it to the lines that made its memory.
    for (const auto& [path, history] : histories_) {
        if (request.asked && history.misses == 0 && std::ranges::count(listed_nodes, history.node) > 0 &&
            std::ranges::count(grown, history.node, &Grown::node) == 0) {
            report_holder(pass, variables, {history.node, path}, now);
        }
    }
}

void VariableCensus::note_last_use(CensusPass& pass, Variables::Listed& listed) {
    Variable& variable = listed.variable;
    const auto is_its_frame = [&](const Root& frame) {
        return listed.root.code != 0
                   ? frame.key() == listed.root.key()
                   : frame.globals == listed.root.globals && pass.roots.function_name_of(frame) == "<module>";
    };
    const auto frame = std::ranges::find_if(pass.roots.frames(), is_its_frame);
    // Other modules can name a module's globals, and later cells those of a notebook.
    const bool is_script = listed.root.distance == 0 && variable.module != "__main__";
    if (frame == pass.roots.frames().end() || variable.has(IsOfLibrary) || !variable.shared_with.empty() ||
        (listed.root.code == 0 && !is_script) || variable.expression.find_first_of(".[") != std::string::npos ||
        variable.bytes.count < level_.count / 32) {
        return;
    }
    if (const auto source = source_.read_if_it_has(pass.roots.file_of(frame->code), variable.expression)) {
        variable.last_use = source->last_use_before(variable.expression, line_of(pass.objects, frame->frame));
    }
}

void VariableCensus::note_reached_stacks(const RetainedTree& tree, SampledBlocks blocks) {
    std::map<StackId, double> surplus;
    for (const auto& [node, block] : tree.reached_blocks) {
        surplus[block->stack] += 4 * block->bytes() * tree[node].weight;
    }
    reached_stacks_.clear();
    for (const SampledBlock& block : blocks) {
        surplus[block.stack] -= block.bytes();
    }
    for (const auto& [stack, bytes] : surplus) {
        if (bytes > 0) {
            reached_stacks_.insert(stack);
        }
    }
}

/// Returns what has grown in it. The deepest parts that explain most of that are the holders.
// NOLINTNEXTLINE(misc-no-recursion): a chain of any length ends at the limit on histories.
double VariableCensus::follow_sizes(const Variables& variables, Index node, std::uint64_t path, Time now,
                                    std::vector<Grown>& grown) {
    constexpr std::size_t most_histories = 2000;
    const RetainedTree::Node& object = variables.tree()[node];
    boost::hash_combine(path, object.label.form);
    boost::hash_combine(path, object.label.value);
    if (histories_.size() >= most_histories && !histories_.contains(path)) {
        return 0;
    }
    History& history =
        histories_.try_emplace(path, History{{{}, now, std::llround(object.retained)}, object.retained}).first->second;
    // A parameter whose gradient comes and goes returns to the same size each time, and that is no growth.
    const bool has_returned = std::abs(object.retained - history.largest) <= history.largest * 0.002;
    history.rises += object.retained > history.size * 1.02 && !has_returned ? 1 : 0;
    history.largest = std::max(history.largest, object.retained);
    history.size = object.retained;
    history.misses = 0;
    history.node = node;
    const std::size_t earlier = grown.size();
    double explained = 0;
    int growing_items = 0;
    for (const Index part :
         object.type->family != pyheap::Family::Value ? variables.large_parts_of(node) : std::span<const Index>{}) {
        const double gain = follow_sizes(variables, part, path, now, grown);
        explained += gain;
        growing_items += gain > 0 && variables.tree()[part].label.is_item() ? 1 : 0;
    }
    // Items that grow side by side are told as one.
    explained = growing_items > 2 ? 0 : explained;
    if (ids_.contains(path) || (history.rises > 1 && history.gain() >= 2 * mib && explained < 0.6 * history.gain())) {
        grown.resize(ids_.contains(path) ? grown.size() : earlier);
        grown.push_back({node, path});
        return history.gain();
    }
    return explained;
}

void VariableCensus::report_holder(CensusPass& pass, const Variables& variables, const Grown& grown, Time now) {
    constexpr std::size_t most_holders = 100;
    const RetainedTree::Node& object = variables.tree()[grown.node];
    const auto destination = variables.destination_within_items_of(grown.node);
    if (!destination || (ids_.size() >= most_holders && !ids_.contains(grown.path))) {
        return;
    }
    Holder holder = describe_holder(pass.objects, pass.roots, *destination);
    const auto [entry, added] = ids_.try_emplace(grown.path);
    holder.id = entry->second = added ? HolderId{++pass.last_id.value} : entry->second;
    holder.image = pass.image;
    holder.type = holder.type.empty() ? pass.objects.type_of(destination->object)->name : holder.type;
    holder.traits = IsMeasuredInBytes | (plan_.on_gpus ? OnDevice : 0U) |
                    (destination->object != object.address ? StandsForMany : 0U) |
                    (destination->root.is_users() ? 0U : BelongsToLibrary);
    holder.item_size = {1};
    holder.links = variables.links_of(grown.node);
    holder.capacity.reset();
    if (object.type->is_container()) {
        holder.items = pass.objects.length_of(object.address, *object.type);
    }
    if (const Type* type = pass.objects.type_of(destination->object); type != nullptr && type->is_container()) {
        const References items = contents_of(pass.objects, destination->object, *type, 4);
        const Type* last = items.empty() ? nullptr : pass.objects.type_of(items.back().target);
        // Objects are often the keys of a dict whose values only number them.
        const bool is_by_key = last != nullptr && last->kind == Kind::Leaf && items.front().is_key();
        const Type* telling = is_by_key ? pass.objects.type_of(items.front().target) : last;
        holder.item_type = telling != nullptr ? telling->name : "";
    }
    keeping_lines_.seek(pass, holder, *destination, {std::llround(object.retained)});
    pass.found.emplace_back(std::move(holder));
    if (const HolderLength& first = histories_[grown.path].first; added && first.time < now) {
        pass.found.emplace_back(HolderLength{entry->second, first.time, first.length});
    }
    pass.found.emplace_back(HolderLength{entry->second, now, std::llround(object.retained)});
}

}  // namespace memtide::record
