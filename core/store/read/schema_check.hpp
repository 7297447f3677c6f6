#pragma once

#include "store/sqlite.hpp"

namespace memtide::store {

/// Throws Error unless every table and index of the format is there as memtide defines it. Anything else in their
/// place could compute without end when it is read. What a user has added beside them does no harm.
void check_schema(const Database& database, int format);

}  // namespace memtide::store
