#include "analysis/findings/autograd.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/sites.hpp"

// A kept result is one tensor from one operator. A kept graph shows by its nodes, which are small and seldom sampled,
// or by the activations of several operators inside a module, which only the graph refers to.

namespace memtide::analysis {
namespace {

constexpr std::string_view operator_prefix = "at::_ops::";

bool mentions(const Frame& frame, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts,
                               [&](std::string_view part) { return frame.function.find(part) != std::string::npos; });
}

struct Signs {
    bool named_node = false;
    /// A stripped build names only the operator whose autograd wrapper made the node.
    std::set<std::string> with_nodes;
    /// By the operator that Python called.
    std::map<std::string, Amount> activations;

    void read(std::span<const StackFrame> frames, const Amount& growth) {
        const auto python =
            std::ranges::find(frames, Language::Python, [](const StackFrame& each) { return each.frame.language; });
        const std::span native(frames.begin(), python);
        const auto maker = std::ranges::find_if(native, [](const StackFrame& each) {
            return each.frame.origin != Origin::Allocator && !each.frame.function.empty();
        });
        if (maker == native.end()) {
            return;
        }
        named_node =
            named_node || mentions(maker->frame, {"autograd::VariableType", "autograd::generated", "SavedVariable"});
        if (maker->frame.function.starts_with(operator_prefix)) {
            with_nodes.insert(maker->frame.function);
        }
        const auto called = std::find_if(native.rbegin(), native.rend(), [](const StackFrame& each) {
            return each.frame.function.starts_with(operator_prefix);
        });
        const bool in_module = std::any_of(
            python, frames.end(), [](const StackFrame& each) { return each.frame.function.ends_with("_call_impl"); });
        if (in_module && called != native.rend()) {
            activations[called->frame.function] += growth;
        }
    }
};

}  // namespace

bool keeps_autograd_graphs(const Scope& scope, std::span<const StackId> stacks, TimeRange range) {
    const auto before = scope.capture().live_at(range.from, scope.images());
    const auto after = scope.capture().live_at(range.to, scope.images());
    std::vector<std::pair<StackId, Amount>> changed;
    std::int64_t total = 0;
    for (const StackId stack : stacks) {
        const auto index = static_cast<std::size_t>(stack.value);
        if (const Amount growth{after[index].bytes - before[index].bytes, after[index].blocks - before[index].blocks};
            growth.bytes != 0) {
            changed.emplace_back(stack, growth);
            total += growth.bytes;
        }
    }
    // Under --exact, one line can have a hundred thousand.
    constexpr std::size_t most_stacks = 2000;
    std::ranges::stable_sort(changed, std::greater{}, [](const auto& each) { return std::abs(each.second.bytes); });
    changed.resize(std::min(changed.size(), most_stacks));
    Signs grown;
    Signs shrunk;
    for (const auto& [stack, growth] : changed) {
        (growth.bytes > 0 ? grown : shrunk).read(frames_of(scope.capture(), stack), growth);
    }
    int operators = 0;
    for (const auto& [name, growth] : grown.activations) {
        // Hardly any model ends in one of these, so one alone is enough; a generator ends in tanh, but then that is
        // all.
        const bool hidden_layer = mentions({.function = name}, {"relu", "gelu", "silu", "dropout"}) ||
                                  (mentions({.function = name}, {"tanh"}) && growth.bytes < total / 5 * 4);
        // More than one step could have in flight.
        const bool piles_up = growth.bytes > total / 10 || (growth.blocks >= 32 && growth.bytes >= 768 * kib);
        operators += !piles_up ? 0 : hidden_layer ? 2 : 1;
    }
    // The graph of the step that is under way comes and goes, so nodes only count if none went.
    return operators >= 2 || (grown.named_node && !shrunk.named_node) ||
           grown.with_nodes.size() >= 2 + shrunk.with_nodes.size();
}

}  // namespace memtide::analysis
