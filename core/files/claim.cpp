#include "files/claim.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>

#include "model/error.hpp"

namespace memtide::files {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> log_suffixes{"-wal", "-shm", "-journal"};

void remove_with_logs(const fs::path& path) noexcept {
    unlink(path.c_str());
    remove_logs_of(path);
}

void rename_with_logs(const fs::path& from, const fs::path& to) noexcept {
    rename(from.c_str(), to.c_str());
    for (const std::string_view suffix : log_suffixes) {
        rename(fs::path(from).concat(suffix).c_str(), fs::path(to).concat(suffix).c_str());
    }
}

/// Whether a Claim on the file is alive, in any process.
bool is_being_recorded(const fs::path& path) {
    const system::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    return file && flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

bool is_log_of_recording(const std::string& path) {
    return std::ranges::any_of(log_suffixes, [&](std::string_view suffix) {
        return path.ends_with(suffix) && is_being_recorded(path.substr(0, path.size() - suffix.size()));
    });
}

}  // namespace

bool check_replaceable(const fs::path& path, bool replace) {
    std::error_code ignored;
    if (!fs::exists(fs::symlink_status(path, ignored))) {
        return false;
    }
    if (!fs::is_regular_file(path, ignored)) {
        throw Error(fmt::format("{} is not a regular file: give the name of a new file", path.string()));
    }
    if (!replace) {
        throw Error(fmt::format("{} exists: choose another name with -o, or add --force to replace it", path.string()));
    }
    if (is_being_recorded(path) || is_log_of_recording(path)) {
        throw Error(fmt::format("{} is still being recorded: choose another name", path.string()));
    }
    return true;
}

void remove_logs_of(const fs::path& path) noexcept {
    for (const std::string_view suffix : log_suffixes) {
        unlink(fs::path(path).concat(suffix).c_str());
    }
}

fs::path hidden_beside(const fs::path& path, std::string_view purpose) {
    std::random_device random;
    return path.parent_path() / fmt::format(".{}-{:08x}{:08x}", purpose, random(), random());
}

Claim::Claim(fs::path path, IfExists if_exists) : path_(std::move(path)) {
    if (if_exists != IfExists::Renumber && check_replaceable(path_, if_exists == IfExists::Replace)) {
        set_aside_ = hidden_beside(path_, "replaced");
        rename_with_logs(path_, set_aside_);
    }
    const fs::path wanted = path_;
    for (int number = 2;; ++number) {
        file_ = system::Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (file_ || errno != EEXIST || if_exists != IfExists::Renumber) {
            break;
        }
        path_.replace_filename(fmt::format("{}-{}{}", wanted.stem().string(), number, wanted.extension().string()));
    }
    if (!file_) {
        const int cause = errno;
        undo();
        errno = cause;
        system::fail_with_errno(fmt::format("cannot create {}", path_.string()));
    }
    flock(file_.get(), LOCK_EX | LOCK_NB);
    remove_logs_of(path_);
}

Claim::~Claim() {
    if (!kept_) {
        undo();
    }
}

void Claim::keep() {
    kept_ = true;
    if (!set_aside_.empty()) {
        remove_with_logs(set_aside_);
    }
}

void Claim::undo() noexcept {
    if (file_) {
        remove_with_logs(path_);
    }
    if (!set_aside_.empty()) {
        rename_with_logs(set_aside_, path_);
    }
}

}  // namespace memtide::files
