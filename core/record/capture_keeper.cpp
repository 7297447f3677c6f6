#include "record/capture_keeper.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "store/read/capture_reader.hpp"
#include "store/write/capture_writer.hpp"

namespace memtide::record {
namespace {

std::optional<system::FileId> file_at(const std::filesystem::path& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? std::optional(system::FileId{status.st_dev, status.st_ino})
                                            : std::nullopt;
}

}  // namespace

CaptureKeeper::CaptureKeeper(const std::filesystem::path& path, std::string socket)
    : path_(absolute(path)), socket_(std::move(socket)), file_(file_at(path_)) {}

void CaptureKeeper::note_logs() {
    logs_.clear();
    for (const char* suffix : {"-wal", "-shm"}) {
        const auto log = std::filesystem::path(path_).concat(suffix);
        logs_[log] = file_at(log);
    }
}

void CaptureKeeper::take_logs_from_other_file() const {
    if (const auto present = file_at(path_); !present || present == file_) {
        return;
    }
    for (const auto& [log, own] : logs_) {
        if (own && file_at(log) == own) {
            unlink(log.c_str());
        }
    }
}

bool CaptureKeeper::is_in_place() const {
    return file_at(path_) == file_;
}

bool CaptureKeeper::holds_other_file() const {
    try {
        return file_at(path_) && store::CaptureReader(path_).recorder_socket() != socket_;
    } catch (const Error&) {
        return true;
    }
}

void CaptureKeeper::restore(store::CaptureWriter& writer, files::IfExists if_exists) {
    auto claim = std::make_unique<files::Claim>(path_, if_exists);
    writer.move_to(claim->path());
    claim->keep();
    path_ = claim->path();
    file_ = file_at(path_);
    note_logs();
    claim_ = std::move(claim);
    writer.put_notice("removed",
                      "The capture was removed or moved during the recording, and has been written again, whole.");
}

void CaptureKeeper::restore_while_running(store::CaptureWriter& writer) {
    // A job that is still clearing the folder, or is about to check that it is empty, must not find a new file in it.
    constexpr auto quiet = std::chrono::seconds(2);
    take_logs_from_other_file();
    if (is_in_place() || !file_at(path_.parent_path())) {
        return missing_since_.reset();
    }
    const auto now = std::chrono::steady_clock::now();
    missing_since_ = missing_since_.value_or(now);
    if (now - *missing_since_ < quiet || holds_other_file()) {
        return;
    }
    try {
        restore(writer, files::IfExists::Replace);
        missing_since_.reset();
    } catch (const Error&) {
        // The disk may lack room for a second copy, and each try would take what there is from the job.
        missing_since_ = std::chrono::steady_clock::time_point::max();
    }
}

std::filesystem::path CaptureKeeper::restore_at_end(store::CaptureWriter& writer) {
    take_logs_from_other_file();
    if (!is_in_place()) {
        std::error_code ignored;
        create_directories(path_.parent_path(), ignored);
        restore(writer, holds_other_file() ? files::IfExists::Renumber : files::IfExists::Replace);
    }
    return path_;
}

}  // namespace memtide::record
