#pragma once

#include <string>

namespace memtide::record {

/// A C, C++ or Rust symbol as a reader would name the function: no parameters, no compiler suffix, and no template
/// arguments where they would fill the line.
std::string readable_name(std::string symbol);

}  // namespace memtide::record
