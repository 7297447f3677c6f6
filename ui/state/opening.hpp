#pragma once

#include <memory>
#include <vector>

#include "exchange/one_capture.hpp"

namespace memtide::ui {

/// How to take several files. Left to itself, the window compares two captures unless they are ranks of one job.
enum class Taken { AsFits, Together, Compared };

/// One capture to show, or two to compare.
using Opened = std::vector<std::shared_ptr<const exchange::OneCapture>>;

/// Imports or merges where that is needed, which can take a while. Throws Error.
Opened prepare(const std::vector<std::filesystem::path>& paths, Taken taken, const std::stop_token& stop);

}  // namespace memtide::ui
