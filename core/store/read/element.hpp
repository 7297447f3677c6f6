#pragma once

#include "store/sqlite.hpp"

namespace memtide::store {

/// Of a list that is indexed by stack or frame id, for an id that was read from the file.
template <class List>
auto& element(const Database& database, List& values, std::int64_t id) {
    if (id < 1 || id >= std::ssize(values)) {
        database.fail_damaged("it refers to a stack or frame that it does not hold");
    }
    return values[static_cast<std::size_t>(id)];
}

}  // namespace memtide::store
