#pragma once

#include <stdexcept>

namespace memtide {

/// A failure to show to the user as it is: one line that names the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace memtide
