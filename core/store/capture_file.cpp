#include "store/capture_file.hpp"

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "model/error.hpp"

namespace memtide::store {
namespace {

namespace fs = std::filesystem;

/// The first 100 bytes of an SQLite file: https://www.sqlite.org/fileformat.html#the_database_header
class Header {
public:
    explicit Header(const fs::path& path) {
        std::ifstream file(path, std::ios::binary);
        if (!file) {
            throw Error(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
        }
        length_ = static_cast<std::size_t>(file.read(bytes_.data(), std::ssize(bytes_)).gcount());
    }

    bool starts_like_sqlite() const {
        constexpr std::string_view magic("SQLite format 3\0", 16);
        return magic.starts_with(std::string_view(bytes_.data(), std::min(length_, magic.size())));
    }
    bool whole() const { return length_ == bytes_.size(); }
    bool is_memtide() const { return number(68, 4) == application_id; }
    bool uses_wal() const { return number(18, 1) == 2; }
    std::uintmax_t stated_size() const { return (number(16, 2) == 1 ? 65536 : number(16, 2)) * number(28, 4); }

private:
    std::uintmax_t number(std::size_t offset, std::size_t width) const {
        std::uintmax_t value = 0;
        for (const char byte : std::span(bytes_).subspan(offset, width)) {
            value = value << 8U | static_cast<unsigned char>(byte);
        }
        return value;
    }

    std::array<char, 100> bytes_{};
    std::size_t length_ = 0;
};

std::uintmax_t size_of_regular_file(const fs::path& path) {
    std::error_code failure;
    const fs::file_status status = fs::status(path, failure);
    if (status.type() == fs::file_type::not_found) {
        throw Error(fmt::format("{} does not exist: check the name, or record it with 'memtide run'", path.string()));
    }
    if (failure) {
        throw Error(fmt::format("cannot read {}: {}", path.string(), failure.message()));
    }
    if (!fs::is_regular_file(status)) {
        throw Error(fmt::format("{} is {}: name a .memtide file", path.string(),
                                fs::is_directory(status) ? "a folder" : "not a regular file"));
    }
    return fs::file_size(path, failure);
}

[[noreturn]] void refuse_foreign(const fs::path& path) {
    throw Error(fmt::format("{} is not a memtide capture: name a file made by 'memtide run' or 'memtide attach'",
                            path.string()));
}

Database::Access inspect(const fs::path& path) {
    const std::uintmax_t size = size_of_regular_file(path);
    if (size == 0) {
        throw Error(fmt::format("{} is empty: copy it again, or record anew", path.string()));
    }
    std::error_code ignored;
    if (fs::exists(fs::weakly_canonical(path, ignored).concat("-wal"), ignored)) {
        // Part of the data is in the log. Besides, closing a file of our own would drop the locks that other
        // connections of this process hold on it, so the checks are left to SQLite.
        return Database::Access::Read;
    }
    const Header header(path);
    if (!header.starts_like_sqlite() || (header.whole() && !header.is_memtide())) {
        refuse_foreign(path);
    }
    // The size is read again after the header, so that a capture just being started is not taken for a cut one.
    if (!header.whole() || fs::file_size(path, ignored) < header.stated_size()) {
        throw Error(fmt::format("{} is truncated after {} bytes: copy it again", path.string(), size));
    }
    // A cut-off capture that was copied without its log would otherwise need a writable folder.
    return header.uses_wal() ? Database::Access::ReadImmutable : Database::Access::Read;
}

}  // namespace

std::unique_ptr<Database> open_capture(const fs::path& path, std::span<const Migration> steps) {
    auto database = std::make_unique<Database>(path.string(), inspect(path));
    database->execute("BEGIN");
    const std::int64_t format = database->scalar("PRAGMA user_version").value_or(0);
    if (database->scalar("PRAGMA application_id") != application_id || format < 1) {
        refuse_foreign(path);
    }
    if (format > std::ssize(steps)) {
        throw Error(fmt::format("{} has capture format {}, and this memtide reads up to {}: upgrade memtide",
                                path.string(), format, steps.size()));
    }
    if (format == std::ssize(steps)) {
        return database;
    }
    auto upgraded = std::make_unique<Database>(path.string(), Database::Access::Temporary);
    upgraded->copy_from(*database);
    migrate(*upgraded, steps);
    return upgraded;
}

}  // namespace memtide::store
