#pragma once

#include <filesystem>
#include <span>
#include <stop_token>

namespace memtide::exchange {

/// The capture that some paths stand for. That is the path itself for one capture; several are merged, and other files
/// imported, into a temporary file that lasts as long as this does.
class OneCapture {
public:
    /// Throws Error, also if it is stopped.
    explicit OneCapture(std::span<const std::filesystem::path> paths, const std::stop_token& stop = {});
    OneCapture(const OneCapture&) = delete;
    OneCapture& operator=(const OneCapture&) = delete;
    ~OneCapture();

    const std::filesystem::path& path() const { return path_; }
    bool is_temporary() const { return !folder_.empty(); }

private:
    void remove() noexcept;

    std::filesystem::path folder_;
    std::filesystem::path path_;
};

/// False if any is a folder, or clearly a file of another kind.
bool are_captures(std::span<const std::filesystem::path> paths);

}  // namespace memtide::exchange
