#pragma once

#include <list>
#include <vector>

#include "model/stack.hpp"

namespace memtide::record {

/// Reads lines from source files, as editors on any system save them.
class SourceFiles {
public:
    /// Those of the lines that exist. Nothing for a file that is missing, binary, or larger than 8 MiB.
    std::vector<SourceLine> lines(const std::string& path, int first, int last);

private:
    struct File {
        std::string path;
        std::vector<std::string> lines;
    };

    /// The most recently used comes first.
    std::list<File> recent_;
};

}  // namespace memtide::record
