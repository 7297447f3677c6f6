#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace memtide::system {

struct Mount {
    std::uint64_t device = 0;
    /// The folder of the file system that the mount shows.
    std::string root;
    std::string point;
    std::string type;
    /// Of the file system, separated by commas.
    std::string options;
};

/// Reads mountinfo.
std::vector<Mount> parse_mounts(std::string_view text);

}  // namespace memtide::system
