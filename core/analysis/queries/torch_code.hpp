#pragma once

#include "analysis/queries/scope.hpp"

namespace memtide::analysis {

/// The parts of PyTorch that a stack runs through.
struct TorchCode {
    bool allocates_tensors = false;
    bool runs_forward = false;
    bool runs_backward = false;
    bool moves_model = false;
    bool starts_optimizer = false;
};

/// Indexed by stack id.
std::vector<TorchCode> torch_code_of_stacks(const store::CaptureReader& capture);

/// Whether a model ran in the range, and next to nothing was allocated outside it. Its layers then look like the steps
/// of a loop, but a loop makes a batch or a loss between its calls.
bool is_one_pass(const Scope& scope, std::span<const TorchCode> codes, TimeRange range);

}  // namespace memtide::analysis
