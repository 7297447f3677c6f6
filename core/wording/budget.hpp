#pragma once

#include "analysis/gate/budget.hpp"

namespace memtide::wording {

struct Culprit {
    std::optional<Frame> site;
    std::optional<Bytes> bytes;
    /// A sentence that names both.
    std::string text;
    /// Its path, if it is one.
    std::string variable;
};

struct CheckText {
    std::string summary;
    std::vector<Culprit> culprits;
};

CheckText text_of(const analysis::BudgetCheck& check);

}  // namespace memtide::wording
