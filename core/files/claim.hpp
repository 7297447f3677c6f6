#pragma once

#include <filesystem>

#include "system/descriptor.hpp"

namespace memtide::files {

enum class IfExists {
    Refuse,
    Replace,
    /// Takes the first free name of NAME-2.EXT, NAME-3.EXT and so on.
    Renumber,
};

/// Reserves a path as a new, empty file that is private to the user. Until keep() is called it can all be undone, so a
/// job that fails to start costs nobody the capture that was to be replaced.
class Claim {
public:
    /// Throws Error if the path cannot be had.
    Claim(std::filesystem::path path, IfExists if_exists);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    void keep();

    const std::filesystem::path& path() const { return path_; }
    /// Holds the lock that marks the file as being recorded. Closing it also drops SQLite's locks, so it has to
    /// outlive the writer.
    int descriptor() const { return file_.get(); }

private:
    void undo() noexcept;

    std::filesystem::path path_;
    std::filesystem::path set_aside_;
    system::Descriptor file_;
    bool kept_ = false;
};

/// Throws Error if the path holds anything that may not be replaced. True if it holds a file that may.
bool check_replaceable(const std::filesystem::path& path, bool replace);

/// Removes what SQLite keeps beside a capture. A log left by an older capture would corrupt a new one.
void remove_logs_of(const std::filesystem::path& path) noexcept;

/// A hidden name in the same folder, which no other process will choose.
std::filesystem::path hidden_beside(const std::filesystem::path& path, std::string_view purpose);

}  // namespace memtide::files
