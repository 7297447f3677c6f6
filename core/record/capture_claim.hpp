#pragma once

#include <filesystem>

#include "system/descriptor.hpp"

namespace memtide::record {

/// Reserves a path for a new capture, private to the user. Until keep() is called it can all be undone, so a job that
/// fails to start costs nobody the capture that was to be replaced.
class CaptureClaim {
public:
    /// Throws Error if the path is taken and `replace` is not set, or cannot be written.
    CaptureClaim(const std::filesystem::path& path, bool replace);
    CaptureClaim(const CaptureClaim&) = delete;
    CaptureClaim& operator=(const CaptureClaim&) = delete;
    ~CaptureClaim();

    void keep();

    const std::filesystem::path& path() const { return path_; }
    /// Holds the lock that marks the capture as being recorded. Closing it also drops SQLite's locks, so it has to
    /// outlive the writer.
    int descriptor() const { return file_.get(); }

private:
    void set_old_capture_aside();
    void undo() noexcept;

    std::filesystem::path path_;
    std::filesystem::path set_aside_;
    system::Descriptor file_;
    bool kept_ = false;
};

}  // namespace memtide::record
