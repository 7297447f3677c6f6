#pragma once

#include <filesystem>

namespace memtide::system {

/// A network or cluster file system, or one in user space, where mapping a file does not share it reliably.
bool is_remote(const std::filesystem::path& file);

/// False where record locks fail, as on Lustre without `flock` or NFS without its lock daemon.
bool can_lock(const std::filesystem::path& file);

}  // namespace memtide::system
