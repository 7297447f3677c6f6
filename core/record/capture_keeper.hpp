#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>

#include "files/claim.hpp"
#include "system/proc/address_space.hpp"

namespace memtide::store {
class CaptureWriter;
}

namespace memtide::record {

/// Puts the capture back at its path after the job has removed or moved it, as one that clears its output folder does.
/// The open file takes writes all the while.
class CaptureKeeper {
public:
    /// `socket` tells this capture, and any copy of it, from all others.
    CaptureKeeper(const std::filesystem::path& path, std::string socket);

    /// Call once the capture is open.
    void note_logs();
    /// Call now and then. It makes no folder, since the job's own mkdir could then fail.
    void restore_while_running(store::CaptureWriter& writer);
    /// Returns where the capture is, which is beside its path if the job has put a file of its own there.
    /// Throws Error.
    std::filesystem::path restore_at_end(store::CaptureWriter& writer);

private:
    /// SQLite would apply this capture's logs to a file that has taken its place. They stay open without their names.
    void take_logs_from_other_file() const;
    bool is_in_place() const;
    bool holds_other_file() const;
    void restore(store::CaptureWriter& writer, files::IfExists if_exists);

    std::filesystem::path path_;
    std::string socket_;
    std::optional<system::FileId> file_;
    std::map<std::filesystem::path, std::optional<system::FileId>> logs_;
    /// Since when the folder has been there without the capture.
    std::optional<std::chrono::steady_clock::time_point> missing_since_;
    /// It has to outlive the writer's use of the file.
    std::unique_ptr<files::Claim> claim_;
};

}  // namespace memtide::record
