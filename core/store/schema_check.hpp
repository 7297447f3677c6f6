#pragma once

#include "store/schema.hpp"

namespace memtide::store {

/// Throws Error unless every table and index that the steps make is there as they make it. Anything else in their
/// place could compute without end when it is read. What a user has added beside them does no harm.
void check_schema(const Database& database, std::span<const Migration> steps);

}  // namespace memtide::store
