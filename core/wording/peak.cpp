#include "wording/peak.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/quantities.hpp"
#include "model/text.hpp"

namespace memtide::wording {

std::string headline_of(const analysis::Peak& peak) {
    return fmt::format("Peak{}: {} at {}{}.", peak.balance.device.is_gpu ? " of GPU memory" : "",
                       format_bytes(peak.bytes), format_time(peak.time),
                       peak.phase.empty() ? "" : ", during " + elide(peak.phase, 60));
}

std::string describe(Role role) {
    std::string name(name_of(role));
    std::ranges::replace(name, '_', ' ');
    return name;
}

std::string size_of(const Variable& variable) {
    return (variable.has(IsLowerBound) ? ">" : variable.has(IsEstimated) ? "~" : "") + format_bytes(variable.bytes);
}

std::string describe_contents(const Variable& variable) {
    std::string text = (variable.has(IsRemainder) ? "the rest of this " : "") + elide(variable.type, 40);
    text += variable.length && !variable.has(IsRemainder) ? " of " + format_count(*variable.length) : "";
    // A function that was given the object often calls it the same.
    text += variable.shared_with.empty() || variable.shared_with == variable.expression
                ? ""
                : "; also held by `" + elide(variable.shared_with, 60) + "`";
    text += variable.copy_of.empty() ? "" : "; seems to be a copy of `" + elide(variable.copy_of, 60) + "`";
    text += variable.has(IsInSharedPages) ? "; in a mapped file or shared memory" : "";
    return text + (variable.has(IsSmallView) ? "; shows a small part of the buffer that it keeps" : "");
}

std::string describe(const analysis::Saving& saving) {
    using enum analysis::Saving::Kind;
    const Variable variable = saving.variable.value_or(Variable{});
    const std::string name = elide(variable.expression, 80);
    switch (saving.kind) {
        case UnusedVariable:
            return fmt::format("`{0}` is not used after line {1}, but is still held. Put `del {0}` after that line.",
                               name, variable.last_use.value_or(0));
        case Copy:
            return fmt::format(
                "`{}` seems to have the same contents as `{}`. Keep one of them, or make one a view of the other.",
                name, elide(variable.copy_of, 80));
        case SmallView:
            return fmt::format(
                "`{}` is a small view that keeps its whole base. Keep a copy instead, with copy() or clone().", name);
        case CopyInEachProcess:
            return fmt::format(
                "{} processes each have their own `{}`. If they only read it, keep it in a mapped file or in shared "
                "memory; or use fewer workers.",
                saving.processes, name);
        case AllocatorFree:
            return "This has been freed, but the allocator keeps it. Set MALLOC_MMAP_THRESHOLD_=65536, so that glibc "
                   "gives large blocks back at once.";
        case Stranded:
            return "This is free, but in pieces. Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, so that it can "
                   "be used for any size.";
        case SmallerBatch:
            break;
    }
    return "Halve the batch, which halves the activations. Accumulating gradients over two steps keeps the result.";
}

std::string explain_variables(const analysis::Peak& peak, const RunInfo& run) {
    if (!peak.variables.time) {
        return run.is_imported()
                   ? "Only a recording has variables."
                   : "No variables were read. memtide reads them only in CPython processes that use at least 20 MiB.";
    }
    const Time distance = std::chrono::abs(*peak.variables.time - peak.time);
    if (peak.variables.rows.empty()) {
        return fmt::format("No variable held 1 MiB or more at {}.", format_time(*peak.variables.time));
    }
    return distance > std::chrono::milliseconds(200)
               ? fmt::format("The variables were read at {}.", format_time(*peak.variables.time))
               : "";
}

}  // namespace memtide::wording
