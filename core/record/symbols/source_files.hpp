#pragma once

#include <list>
#include <vector>

#include "model/stack.hpp"

namespace memtide::record {

/// Reads lines from source files, as editors on any system save them, and as they were when the job loaded them.
class SourceFiles {
public:
    enum class Version {
        Known,
        /// The file has changed since the program started, and had not been read before.
        Unknown,
        /// Programs of the job have run different versions, so a line's number no longer says which text it is.
        Several,
    };
    struct Excerpt {
        Version version = Version::Known;
        std::vector<SourceLine> lines;
    };

    explicit SourceFiles(bool masks_secrets) : masks_secrets_(masks_secrets) {}

    /// Those of the lines that exist. None for a file that is missing, binary, or larger than 8 MiB.
    /// `program_started` counts from 1970.
    Excerpt lines(const std::string& path, int first, int last, Time program_started);

private:
    struct File {
        std::string path;
        /// When it had last changed, as of its reading.
        Time changed{};
        std::vector<std::string> lines;
        std::size_t size = 0;
        bool has_several_versions = false;
    };

    File read(const std::string& path, Time changed) const;
    void remember(File file);

    bool masks_secrets_;
    /// The most recently used comes first.
    std::list<File> recent_;
    std::size_t size_ = 0;
};

}  // namespace memtide::record
