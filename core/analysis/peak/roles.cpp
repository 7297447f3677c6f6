#include <algorithm>

#include "analysis/peak/peak.hpp"

// Parameters and an optimizer's state last, so a walk of the variables has them. Activations and gradients come and go
// within a step, so at the peak only their stacks can tell.

namespace memtide::analysis {
namespace {

constexpr unsigned allocates_tensors = 1U;
constexpr unsigned runs_forward = 2U;
constexpr unsigned runs_backward = 4U;

unsigned torch_code_of(const Frame& frame) {
    if (frame.language == Language::Native) {
        return (frame.library.find("libc10") != std::string::npos ? allocates_tensors : 0U) |
               (frame.function.starts_with("torch::autograd::Engine::") ? runs_backward : 0U);
    }
    const bool is_forward =
        (frame.file.ends_with("/torch/nn/modules/module.py") && frame.function.ends_with("_call_impl")) ||
        frame.file.ends_with("/torch/nn/functional.py");
    return (is_forward ? runs_forward : 0U) |
           (frame.file.ends_with("/torch/autograd/__init__.py") ? runs_backward : 0U);
}

}  // namespace

std::optional<Roles> roles_at(const Scope& scope, const Peak& peak) {
    Roles roles = peak.variables.roles;
    if (roles[Role::Parameters] == Bytes{}) {
        return std::nullopt;
    }
    roles[Role::Imports] = peak.balance.categories[Category::Files].value_or(Bytes{}) +
                           peak.balance.categories[Category::StaticData].value_or(Bytes{});
    const auto snapshot = point_at(scope.tracked(), peak.time);
    if (!snapshot) {
        return roles;
    }
    const store::CaptureReader& capture = scope.capture();
    const store::StackAmounts live = capture.live_at(snapshot->time, scope.images());
    const std::vector<store::StackInfo> stacks = capture.stacks();
    std::vector<unsigned> codes;
    std::ranges::transform(capture.frames(), std::back_inserter(codes), torch_code_of);
    Bytes forward;
    Bytes backward;
    capture.for_each_path([&](StackId stack, std::span<const FrameId> path) {
        const Bytes bytes{live[index_of(stack)].bytes};
        unsigned code = 0;
        for (const FrameId frame : bytes != Bytes{} ? path : std::span<const FrameId>{}) {
            code |= codes[index_of(frame)];
        }
        if ((code & allocates_tensors) == 0) {
            roles[Role::Imports] += stacks[index_of(stack)].importing ? bytes : Bytes{};
        } else if (code != allocates_tensors) {
            ((code & runs_backward) != 0 ? backward : forward) += bytes;
        }
    });
    // What the backward pass holds beyond one gradient for each parameter is the gradients of activations.
    const Bytes gradients = std::min(backward, roles[Role::Parameters]);
    // After an injection, gradients from before it have no stack.
    roles[Role::Gradients] = scope.run().attached ? std::max(gradients, roles[Role::Gradients]) : gradients;
    roles[Role::Activations] = forward + backward - gradients;
    return roles;
}

}  // namespace memtide::analysis
