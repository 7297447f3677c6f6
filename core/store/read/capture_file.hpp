#pragma once

#include <filesystem>
#include <memory>

#include "store/sqlite.hpp"

namespace memtide::store {

/// False for a folder, and for a file that is clearly of another kind.
bool may_be_capture(const std::filesystem::path& path);

/// Opens a capture of any released format for reading, inside one read transaction. The file is never changed: a log
/// that cannot be applied in place is applied in a temporary copy. Throws an Error that says what is wrong with any
/// other file.
std::unique_ptr<Database> open_capture(const std::filesystem::path& path);

}  // namespace memtide::store
