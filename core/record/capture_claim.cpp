#include "record/capture_claim.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>

#include "model/error.hpp"

namespace memtide::record {
namespace {

namespace fs = std::filesystem;

/// The capture and what SQLite keeps beside it. A log left by an older capture would corrupt a new one.
constexpr std::array<const char*, 4> suffixes{"", "-wal", "-shm", "-journal"};

void remove_capture(const fs::path& path) noexcept {
    for (const char* suffix : suffixes) {
        unlink((path.string() + suffix).c_str());
    }
}

void rename_capture(const fs::path& from, const fs::path& to) noexcept {
    for (const char* suffix : suffixes) {
        rename((from.string() + suffix).c_str(), (to.string() + suffix).c_str());
    }
}

}  // namespace

CaptureClaim::CaptureClaim(const fs::path& path, bool replace) : path_(path) {
    std::error_code ignored;
    if (fs::exists(fs::symlink_status(path, ignored))) {
        if (!fs::is_regular_file(path, ignored)) {
            throw Error(fmt::format("{} is not a regular file: give -o the name of a new file", path.string()));
        }
        if (!replace) {
            throw Error(
                fmt::format("{} exists: choose another name with -o, or add --force to replace it", path.string()));
        }
        set_old_capture_aside();
    }
    file_ = system::Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file_) {
        const int cause = errno;
        undo();
        errno = cause;
        system::fail_with_errno(fmt::format("cannot create {}", path.string()));
    }
    flock(file_.get(), LOCK_EX | LOCK_NB);
    for (const char* suffix : std::span(suffixes).subspan(1)) {
        unlink((path.string() + suffix).c_str());
    }
}

CaptureClaim::~CaptureClaim() {
    if (!kept_) {
        undo();
    }
}

void CaptureClaim::keep() {
    kept_ = true;
    if (!set_aside_.empty()) {
        remove_capture(set_aside_);
    }
}

void CaptureClaim::set_old_capture_aside() {
    const system::Descriptor old(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
    if (old && flock(old.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw Error(fmt::format("{} is still being recorded: choose another name with -o", path_.string()));
    }
    set_aside_ = path_.parent_path() / fmt::format(".replaced-{}.memtide", getpid());
    rename_capture(path_, set_aside_);
}

void CaptureClaim::undo() noexcept {
    if (file_) {
        remove_capture(path_);
    }
    if (!set_aside_.empty()) {
        rename_capture(set_aside_, path_);
    }
}

}  // namespace memtide::record
