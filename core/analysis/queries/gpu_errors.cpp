#include "analysis/queries/gpu_errors.hpp"

#include <algorithm>

namespace memtide::analysis {

std::optional<GpuError> fatal_gpu_error(const Scope& scope) {
    std::vector<GpuError> errors = scope.run().exit.code == 0 ? std::vector<GpuError>{} : scope.capture().gpu_errors();
    std::erase_if(errors, [&](const GpuError& error) {
        return error.went_on || std::ranges::count(scope.images(), error.image, &Image::id) == 0;
    });
    return errors.empty() ? std::nullopt : std::optional(errors.back());
}

}  // namespace memtide::analysis
