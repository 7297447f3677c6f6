#pragma once

#include "analysis/causes.hpp"

namespace memtide::wording {

/// "the list `losses` in main()"
std::string name_of_holder(const Holder& holder);
/// "412 Tensors with a grad_fn"
std::string describe_items(const analysis::HolderRow& row);
/// "the list `losses` in main(): 412 Tensors with a grad_fn, one more each step"
std::string describe(const analysis::BlamedHolder& holder);
std::string explain_no_holders(const analysis::Scope& scope);

}  // namespace memtide::wording
