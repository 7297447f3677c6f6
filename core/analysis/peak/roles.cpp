#include <algorithm>

#include "analysis/peak/peak.hpp"
#include "analysis/queries/torch_code.hpp"

// Parameters and an optimizer's state last, so a walk of the variables has them. Activations and gradients come and go
// within a step, so at the peak only their stacks can tell.

namespace memtide::analysis {
namespace {

/// All that the backward pass holds counts as gradients.
Roles roles_by_stack(const Scope& scope, Time time) {
    const store::CaptureReader& capture = scope.capture();
    const store::StackAmounts live = capture.live_at(time, scope.images());
    const std::vector<store::StackInfo> stacks = capture.stacks();
    const std::vector<TorchCode> codes = torch_code_of_stacks(capture);
    Roles roles;
    for (std::size_t stack = 1; stack < stacks.size(); ++stack) {
        const TorchCode& code = codes[stack];
        const Bytes bytes{live[stack].bytes};
        if (!code.allocates_tensors) {
            roles[Role::Imports] += stacks[stack].importing ? bytes : Bytes{};
        } else if (code.runs_backward || code.runs_forward) {
            roles[code.runs_backward ? Role::Gradients : Role::Activations] += bytes;
        } else if (code.moves_model || code.starts_optimizer) {
            roles[code.moves_model ? Role::Parameters : Role::OptimizerState] += bytes;
        }
    }
    return roles;
}

}  // namespace

std::optional<Roles> roles_at(const Scope& scope, const Peak& peak) {
    Roles roles = peak.variables.roles;
    const bool was_walked = roles[Role::Parameters] > Bytes{};
    const auto snapshot = point_at(scope.tracked(), peak.time);
    // On a GPU every block is known, so there the stacks can stand in for a walk.
    if (!was_walked && !(snapshot && scope.device().is_gpu)) {
        return std::nullopt;
    }
    roles[Role::Imports] = peak.balance.categories[Category::Files].value_or(Bytes{}) +
                           peak.balance.categories[Category::StaticData].value_or(Bytes{});
    if (!snapshot) {
        return roles;
    }
    const Roles by_stack = roles_by_stack(scope, snapshot->time);
    if (!was_walked && by_stack[Role::Parameters] + by_stack[Role::Activations] == Bytes{}) {
        return std::nullopt;
    }
    roles[Role::Parameters] = was_walked ? roles[Role::Parameters] : by_stack[Role::Parameters];
    // The last walk may have come before the first step.
    roles[Role::OptimizerState] =
        std::max(roles[Role::OptimizerState], scope.device().is_gpu ? by_stack[Role::OptimizerState] : Bytes{});
    roles[Role::Imports] += by_stack[Role::Imports];
    // What the backward pass holds beyond one gradient for each parameter is the gradients of activations.
    const Bytes gradients = std::min(by_stack[Role::Gradients], roles[Role::Parameters]);
    // After an injection, gradients from before it have no stack.
    roles[Role::Gradients] = scope.run().attached ? std::max(gradients, roles[Role::Gradients]) : gradients;
    roles[Role::Activations] = by_stack[Role::Activations] + by_stack[Role::Gradients] - gradients;
    return roles;
}

}  // namespace memtide::analysis
