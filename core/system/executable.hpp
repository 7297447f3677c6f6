#pragma once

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

}  // namespace memtide::system
