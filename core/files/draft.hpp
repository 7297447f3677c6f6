#pragma once

#include <optional>
#include <string_view>

#include "files/claim.hpp"

// The one way in which memtide writes a whole file. What was there stays until the new one is whole and on the disk,
// a recording is never replaced, and only the owner can read the result.

namespace memtide::files {

/// An empty, hidden file that is to take the place of `target`. It is removed unless it is published.
class Draft {
public:
    /// Throws Error now, and not after the work, if `target` cannot be had. A link is followed.
    Draft(const std::filesystem::path& target, bool replace);

    const std::filesystem::path& path() const { return file_->path(); }
    /// These two throw Error.
    void write(std::string_view bytes) const;
    void publish();

private:
    std::filesystem::path target_;
    bool replace_;
    std::optional<Claim> file_;
};

/// Replaces any file at `target`. Throws Error.
void save(const std::filesystem::path& target, std::string_view bytes);

}  // namespace memtide::files
