#pragma once

#include <set>

#include "model/holder.hpp"
#include "pyheap/roots.hpp"

namespace memtide::pyheap {

/// The cells that IPython has run, other than the `known` ones, to which they are added. None in any other process.
std::vector<NotebookCell> read_new_cells(Objects& objects, const Roots& roots, std::set<Address>& known);

}  // namespace memtide::pyheap
