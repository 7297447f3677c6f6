#include "files/draft.hpp"

#include <unistd.h>

#include <cstdio>

#include "model/error.hpp"

namespace memtide::files {

Draft::Draft(const std::filesystem::path& target, bool replace) : target_(target), replace_(replace) {
    // Settings are often links into a repository.
    if (std::error_code ignored; is_symlink(target, ignored) && is_regular_file(target, ignored)) {
        target_ = canonical(target, ignored);
    }
    check_replaceable(target_, replace_);
    try {
        file_.emplace(hidden_beside(target_, "unfinished"), IfExists::Refuse);
    } catch (const Error&) {
        system::fail_with_errno("cannot create " + target_.string());
    }
}

void Draft::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t written = ::write(file_->descriptor(), bytes.data(), bytes.size());
        if (written < 0) {
            system::fail_with_errno("cannot write " + target_.string());
        }
        bytes.remove_prefix(static_cast<std::size_t>(written));
    }
}

void Draft::publish() {
    // A network file system may report a full disk only here.
    if (fsync(file_->descriptor()) != 0 && errno != EINVAL) {
        system::fail_with_errno("cannot write " + target_.string());
    }
    // Someone else may have taken the name in the meantime.
    std::optional<Claim> place;
    if (!check_replaceable(target_, replace_)) {
        place.emplace(target_, IfExists::Refuse);
    }
    if (std::rename(path().c_str(), target_.c_str()) != 0) {
        system::fail_with_errno("cannot write " + target_.string());
    }
    remove_logs_of(target_);
    if (place) {
        place->keep();
    }
    file_.reset();
}

void save(const std::filesystem::path& target, std::string_view bytes) {
    Draft draft(target, true);
    draft.write(bytes);
    draft.publish();
}

}  // namespace memtide::files
