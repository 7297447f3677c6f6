#pragma once

#include <map>

#include "store/tables.hpp"

namespace memtide::store {

/// "MTID"
constexpr std::int32_t application_id = 0x4D544944;

/// The SQL that makes each table and index of a format, by name.
std::map<std::string, std::string> definitions_of(int format);

/// Gives an empty database the current format, with its views.
void create_schema(Database& database);

}  // namespace memtide::store
