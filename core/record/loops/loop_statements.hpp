#pragma once

#include "record/census/python_source.hpp"

namespace memtide::record {

/// A `for` or a `while`, and what its source says of how to count its passes.
struct LoopStatement {
    int first_line = 0;
    int last_line = 0;
    /// Where its function begins, or 0.
    int function_line = 0;
    /// A `for` keeps its iterator on the frame's stack of values, above what the blocks around it keep there. Nothing
    /// for other loops, and beneath a block of which that is not known.
    struct Depth {
        int fors = 0;
        int with_items = 0;
    };
    std::optional<Depth> iterator_depth;
    /// A variable that rises by one with each pass, and then its attributes: {"self", "step"}.
    std::vector<std::string> counter;
    /// As its own variables name a pass; or else as its header does, which is only a hint.
    std::string unit;
    std::string hinted_unit;
    /// Each pass yields one item, so it counts those of its generator.
    bool yields_once = false;
};

/// In order of their first lines, so an outer loop comes before those inside it.
std::vector<LoopStatement> loops_in(const PythonSource& source);

/// "step", "epoch" or the like, by the first word in the code that tells. Empty if none does.
std::string unit_named_in(std::string_view code);

}  // namespace memtide::record
