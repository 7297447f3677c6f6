#pragma once

#include "cli/commands.hpp"
#include "record/limits/watcher_process.hpp"

namespace memtide::cli {

/// Reads "90%", "12GiB" or "never". Throws Error on anything else.
record::WarningRule parse_warning_rule(const std::string& text);

/// What is done about a recording while it runs: warnings, and the file of metrics.
class Watch {
public:
    /// `environment` is the job's. Throws Error if the arguments cannot be followed.
    Watch(WatchArguments arguments, const std::filesystem::path& capture, std::span<const std::string> environment);

    /// They refer to this object.
    record::WatchOptions options() const;
    /// Call when the capture has been closed.
    void finish(const std::filesystem::path& capture) const noexcept;

private:
    void watch(record::WatchedRecording& recording) const;

    WatchArguments arguments_;
};

}  // namespace memtide::cli
