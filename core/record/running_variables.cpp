#include "record/running_variables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/error.hpp"
#include "pyheap/python_process.hpp"
#include "pyheap/variable_walk.hpp"
#include "pyheap/variables.hpp"

namespace memtide::record {
namespace {

/// The root comes first.
std::vector<RunningProcess> tree_of(Pid root) {
    const std::vector<RunningProcess> all = running_processes();
    std::vector<RunningProcess> tree;
    std::ranges::copy_if(all, std::back_inserter(tree), [&](const RunningProcess& each) { return each.pid == root; });
    for (std::size_t index = 0; index < tree.size(); ++index) {
        std::ranges::copy_if(all, std::back_inserter(tree),
                             [parent = tree[index].pid](const RunningProcess& each) { return each.parent == parent; });
    }
    return tree;
}

bool is_copy_of_its_parent(const RunningProcess& process) {
    const auto own = system::Proc().stat(process.pid);
    const auto parent = system::Proc().stat(process.parent);
    return own && parent && own->stack_start != 0 && own->stack_start == parent->stack_start;
}

VariableSnapshot snapshot_of(pyheap::OpenHeap& heap, const pyheap::RetainedTree& tree) {
    const pyheap::Variables variables(heap.objects, *heap.roots, tree);
    VariableSnapshot snapshot{.total = variables.total(), .roles = variables.roles()};
    for (pyheap::Variables::Listed& listed : variables.list({mib})) {
        snapshot.variables.push_back(std::move(listed.variable));
    }
    return snapshot;
}

std::optional<RunningVariables> read_variables(pyheap::PythonProcess& python, const RunningProcess& process,
                                               const pyheap::WalkPlan& plan) {
    const auto heap = python.open();
    if (!heap || heap->roots->is_ending()) {
        return std::nullopt;
    }
    const pyheap::RetainedTree tree = pyheap::walk_variables(heap->objects, *heap->roots, {}, plan);
    RunningVariables found{process, snapshot_of(*heap, tree)};
    const auto reading = system::Proc().pss(process.pid);
    const auto counted = [&](Metric metric) { return reading ? reading->sample.get(metric).value_or(0) : 0; };
    found.snapshot.level = {counted(Metric::Pss) + counted(Metric::SwapPss)};
    // A forked child has its parent's tensors, but not their memory.
    if (tree.has_gpu_tensors && plan.pages == pyheap::PageFilter::Resident) {
        found.on_gpus = snapshot_of(*heap, pyheap::walk_variables(heap->objects, *heap->roots, {}, {.on_gpus = true}));
    }
    return found;
}

}  // namespace

std::vector<RunningVariables> running_variables(Pid root, std::string_view own_packages) {
    constexpr std::size_t most_processes = 8;
    std::vector<RunningProcess> tree = tree_of(root);
    if (tree.empty()) {
        throw Error(fmt::format("there is no process {}: 'memtide ps' lists those that are running", root.value));
    }
    std::ranges::stable_sort(std::span(tree).subspan(1), std::greater{}, &RunningProcess::rss);
    std::vector<RunningVariables> found;
    bool is_denied = false;
    for (auto process = tree.begin(); process != tree.end() && found.size() < most_processes; ++process) {
        const bool is_fork = process != tree.begin() && is_copy_of_its_parent(*process);
        // The first gets most of the time, since the others are mostly workers that are alike.
        const pyheap::WalkPlan plan{.objects = found.empty() ? 600'000 : 60'000,
                                    .most_items = 65'536,
                                    .pages = is_fork ? pyheap::PageFilter::Private : pyheap::PageFilter::Resident,
                                    .all_libraries = found.empty()};
        pyheap::PythonProcess python(process->pid, own_packages);
        is_denied = is_denied || python.is_denied();
        if (auto variables = python.is_denied() ? std::nullopt : read_variables(python, *process, plan)) {
            found.push_back(std::move(*variables));
        }
    }
    if (found.empty() && is_denied) {
        throw Error(fmt::format(
            "the memory of process {} may not be read: run this as root, or set kernel.yama.ptrace_scope to 0",
            root.value));
    }
    if (found.empty()) {
        throw Error(fmt::format(
            "process {} runs no CPython 3.{} to 3.{} with a GIL, and nor do its children: 'memtide attach {}' "
            "records any program",
            root.value, cpython::oldest_minor, cpython::newest_minor, root.value));
    }
    return found;
}

}  // namespace memtide::record
