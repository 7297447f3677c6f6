#pragma once

#include <string>

#include "model/error.hpp"

namespace memtide::test {

/// The text of the Error that `action` throws.
template <class Action>
std::string error_of(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "(nothing was thrown)";
}

}  // namespace memtide::test
