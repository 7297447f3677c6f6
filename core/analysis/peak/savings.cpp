#include <algorithm>
#include <map>

#include "analysis/peak/peak.hpp"
#include "analysis/report.hpp"

namespace memtide::analysis {
namespace {

/// To free a variable lowers only what comes after its last use, so the peak falls no lower than it had been until
/// then.
Bytes saving_of_unused(const Scope& scope, const Peak& peak, const VariableRow& row) {
    constexpr std::size_t most_read = 64;
    std::vector<VariableSnapshot> snapshots = scope.capture().variable_snapshots();
    std::erase_if(snapshots,
                  [&](const VariableSnapshot& each) { return each.image != row.image || each.time > peak.time; });
    std::optional<Time> unused_since;
    for (auto snapshot = snapshots.rbegin();
         snapshot != snapshots.rend() && snapshot - snapshots.rbegin() < std::ptrdiff_t{most_read}; ++snapshot) {
        if (std::ranges::none_of(scope.capture().variables_at(*snapshot), [&](const Variable& each) {
                return each.path() == row.variable.path() && each.last_use == row.variable.last_use;
            })) {
            break;
        }
        unused_since = snapshot->time;
    }
    if (!unused_since) {
        return {};
    }
    const TimeRange before{scope.lifetime().from, *unused_since};
    const Series curve = scope.footprint(before, 500);
    // A process's share of a library's pages rises when another that maps them ends.
    const Bytes files = growth_between(balance_at(scope, *unused_since).categories[Category::Files],
                                       peak.balance.categories[Category::Files])
                            .value_or(Bytes{});
    return std::min(row.variable.bytes,
                    peak.bytes - files - Bytes{highest_point(points_in(curve, before)).value_or(Point{}).max});
}

std::optional<Saving> saving_of(const Scope& scope, const Peak& peak, const VariableRow& row) {
    const Variable& variable = row.variable;
    if (variable.has(IsOfLibrary)) {
        return std::nullopt;
    }
    if (const Bytes bytes = variable.last_use ? saving_of_unused(scope, peak, row) : Bytes{};
        bytes.count > variable.bytes.count / 4) {
        return Saving{Saving::Kind::UnusedVariable, bytes, variable};
    }
    if (!variable.copy_of.empty()) {
        return Saving{Saving::Kind::Copy, variable.bytes, variable};
    }
    return variable.has(IsSmallView)
               ? std::optional(Saving{Saving::Kind::SmallView, {variable.bytes.count / 8 * 7}, variable})
               : std::nullopt;
}

/// A worker knows the data by another way than its parent, so they are matched by their last name, type and length.
void add_copies_in_processes(const Peak& peak, std::vector<Saving>& savings) {
    std::map<std::tuple<std::string, std::string, std::optional<std::int64_t>>, std::pair<Saving, std::vector<Pid>>>
        alike;
    for (const VariableRow& row : peak.variables.rows) {
        const Variable& variable = row.variable;
        const std::string name = variable.expression.substr(variable.expression.rfind('.') + 1);
        auto& [saving, pids] = alike[{name, variable.type, variable.length}];
        if (std::ranges::count(pids, row.pid) == 0 && variable.length && !variable.has(IsInSharedPages)) {
            saving.bytes += pids.empty() ? Bytes{} : variable.bytes;
            saving.variable = saving.variable.value_or(variable);
            pids.push_back(row.pid);
        }
    }
    for (auto& [key, entry] : alike) {
        savings.push_back({Saving::Kind::CopyInEachProcess, entry.first.bytes, entry.first.variable,
                           static_cast<int>(entry.second.size())});
    }
}

}  // namespace

std::vector<Saving> savings_at(const Scope& scope, const Peak& peak) {
    const Bytes least{std::max(8 * mib, peak.bytes.count / 25)};
    std::vector<Saving> savings;
    for (const VariableRow& row : peak.variables.rows) {
        if (const auto saving = row.variable.bytes >= least ? saving_of(scope, peak, row) : std::nullopt) {
            savings.push_back(*saving);
        }
    }
    // Each rank needs its own model.
    if (!scope.device().is_gpu) {
        add_copies_in_processes(peak, savings);
    }
    // Some free memory is how any allocator works.
    if (const Bytes free = peak.balance.categories[Category::AllocatorFree].value_or(Bytes{});
        free.count > std::max(32 * mib, peak.bytes.count / 8)) {
        savings.push_back({Saving::Kind::AllocatorFree, free});
    }
    if (const Bytes stranded = peak.balance.categories[Category::Stranded].value_or(Bytes{});
        stranded.count > std::max(32 * mib, peak.bytes.count / 8)) {
        savings.push_back({Saving::Kind::Stranded, stranded});
    }
    if (peak.roles) {
        // Outputs that a variable keeps were made as activations are, but add up to the same with any batch.
        const Roles& walked = peak.variables.roles;
        Bytes kept = Bytes{} - walked[Role::Parameters] - walked[Role::Gradients] - walked[Role::OptimizerState];
        for (const VariableRow& row :
             scope.device().is_gpu ? std::span(peak.variables.rows) : std::span<const VariableRow>{}) {
            kept += row.variable.bytes;
        }
        savings.push_back(
            {Saving::Kind::SmallerBatch, {((*peak.roles)[Role::Activations] - std::max(kept, Bytes{})).count / 2}});
    }
    std::erase_if(savings, [&](const Saving& saving) { return saving.bytes < least; });
    std::ranges::stable_sort(savings, std::greater{}, &Saving::bytes);
    return savings;
}

}  // namespace memtide::analysis
