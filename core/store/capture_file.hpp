#pragma once

#include <filesystem>
#include <memory>

#include "store/schema.hpp"

namespace memtide::store {

/// False for a folder, and for a file that is clearly of another kind.
bool may_be_capture(const std::filesystem::path& path);

/// Opens a capture for reading, in the newest format and inside one read transaction. The file is never changed: an
/// older format is upgraded, and a log that cannot be applied in place is applied, in a temporary copy. Throws an Error
/// that says what is wrong with any other file.
std::unique_ptr<Database> open_capture(const std::filesystem::path& path,
                                       std::span<const Migration> steps = migrations());

}  // namespace memtide::store
