#pragma once

#include <span>
#include <string_view>

#include "store/sqlite.hpp"

namespace memtide::store {

/// "MTID"
constexpr std::int32_t application_id = 0x4D544944;

/// Step n turns format n into format n + 1, and format 0 is an empty file. New captures are made by the same steps
/// that upgrade old ones, so the two cannot drift apart. A released step is never edited.
using Migration = void (*)(Database&);
std::span<const Migration> migrations();

/// Applies the steps that the database lacks, all or none.
void migrate(Database& database, std::span<const Migration> steps = migrations());

}  // namespace memtide::store
