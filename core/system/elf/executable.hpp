#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace memtide::system {

struct Executable {
    enum class Obstacle { None, Static, Privileged, ForeignArchitecture, ForeignLibc };

    /// What keeps a glibc library for x86-64 from being preloaded.
    Obstacle obstacle = Obstacle::None;
    std::vector<std::string> needed_libraries;
};

/// A script, or a file that cannot be read, has no known obstacle.
Executable inspect_executable(const std::string& path);

/// From the start of a program's or library's first loaded segment to the end of its last, `.bss` included. Nothing if
/// the file is neither.
std::optional<std::uint64_t> loaded_length(const std::string& path);

bool has_section(const std::string& path, std::string_view name);

}  // namespace memtide::system
