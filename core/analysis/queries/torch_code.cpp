#include "analysis/queries/torch_code.hpp"

#include <algorithm>

#include "model/site.hpp"

namespace memtide::analysis {
namespace {

TorchCode torch_code_of(const Frame& frame) {
    if (frame.language == Language::Native) {
        return {.allocates_tensors = frame.library.find("libc10") != std::string::npos,
                .runs_backward = frame.function.starts_with("torch::autograd::Engine::") || is_autograd_node(frame)};
    }
    const bool is_of_module = frame.file.ends_with("/torch/nn/modules/module.py");
    return {.runs_forward = (is_of_module && frame.function.ends_with("_call_impl")) ||
                            frame.file.ends_with("/torch/nn/functional.py"),
            .runs_backward = frame.file.ends_with("/torch/autograd/__init__.py"),
            .moves_model = is_of_module && frame.function.ends_with("_apply"),
            .starts_optimizer =
                frame.file.find("/torch/optim/") != std::string::npos && frame.function.ends_with("_init_group")};
}

}  // namespace

std::vector<TorchCode> torch_code_of_stacks(const store::CaptureReader& capture) {
    std::vector<TorchCode> of_frames;
    std::ranges::transform(capture.frames(), std::back_inserter(of_frames), torch_code_of);
    std::vector<TorchCode> codes;
    for (const store::StackInfo& stack : capture.stacks()) {
        codes.push_back({.allocates_tensors = stack.domain == Domain::Gpu});
    }
    capture.for_each_path([&](StackId stack, std::span<const FrameId> path) {
        TorchCode& code = codes[index_of(stack)];
        for (const FrameId frame : path) {
            const TorchCode& own = of_frames[index_of(frame)];
            code = {code.allocates_tensors || own.allocates_tensors, code.runs_forward || own.runs_forward,
                    code.runs_backward || own.runs_backward, code.moves_model || own.moves_model,
                    code.starts_optimizer || own.starts_optimizer};
        }
    });
    return codes;
}

bool is_one_pass(const Scope& scope, std::span<const TorchCode> codes, TimeRange range) {
    constexpr std::int64_t fewest_rounds = 6;
    const store::StackAmounts allocated = scope.capture().allocated_in(range, scope.images());
    bool runs_model = false;
    for (std::size_t stack = 1; stack < std::min(allocated.size(), codes.size()); ++stack) {
        const TorchCode& code = codes[stack];
        if (code.runs_forward || code.runs_backward) {
            runs_model = runs_model || allocated[stack].blocks > 0;
        } else if (allocated[stack].blocks >= fewest_rounds && !code.moves_model && !code.starts_optimizer) {
            return false;
        }
    }
    return runs_model;
}

}  // namespace memtide::analysis
