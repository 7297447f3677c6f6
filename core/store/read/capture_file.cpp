#include "store/read/capture_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "store/read/schema_check.hpp"
#include "store/schema.hpp"

namespace memtide::store {
namespace {

namespace fs = std::filesystem;

constexpr std::array logs{"-wal", "-journal"};

fs::path log_of(const fs::path& path, const char* suffix) {
    std::error_code ignored;
    return fs::weakly_canonical(path, ignored).concat(suffix);
}

bool has_log(const fs::path& path) {
    std::error_code ignored;
    return std::ranges::any_of(logs, [&](const char* suffix) { return fs::exists(log_of(path, suffix), ignored); });
}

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
    throw Error(
        fmt::format("{} is not a memtide capture: record one with 'memtide run', or convert it with 'memtide import'",
                    path.string()));
}

Database::Access inspect(const fs::path& path) {
    const std::uintmax_t size = size_of_regular_file(path);
    if (size == 0) {
        throw Error(fmt::format("{} is empty: copy it again, or record anew", path.string()));
    }
    std::error_code ignored;
    if (has_log(path)) {
        // Part of the data may be in the log. Besides, closing a file of our own would drop the locks that other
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

/// A capture and its log, in a folder that only this user can enter.
class PrivateCopy {
public:
    explicit PrivateCopy(const fs::path& original) {
        std::random_device random;
        folder_ = fs::temp_directory_path(failure_) / fmt::format("memtide-{:08x}{:08x}", random(), random());
        if (fs::create_directory(folder_, failure_)) {
            fs::permissions(folder_, fs::perms::owner_all, failure_);
        }
        add(original, "");
        for (const char* suffix : logs) {
            if (std::error_code ignored; fs::exists(log_of(original, suffix), ignored)) {
                add(log_of(original, suffix), suffix);
            }
        }
    }
    PrivateCopy(const PrivateCopy&) = delete;
    PrivateCopy& operator=(const PrivateCopy&) = delete;
    ~PrivateCopy() { fs::remove_all(folder_, failure_); }

    explicit operator bool() const { return !failure_; }
    fs::path file() const { return folder_ / "copy"; }

private:
    void add(const fs::path& source, const char* suffix) {
        if (!failure_ && fs::copy_file(source, file().concat(suffix), failure_)) {
            fs::permissions(file().concat(suffix), fs::perms::owner_read | fs::perms::owner_write, failure_);
        }
    }

    std::error_code failure_;
    fs::path folder_;
};

/// Begins the read transaction.
void check_format(Database& database) {
    database.execute("BEGIN");
    const int format = format_of(database);
    if (database.scalar("PRAGMA application_id") != application_id || format < 1) {
        refuse_foreign(database.path());
    }
    if (format < oldest_format) {
        throw Error(fmt::format("{} has capture format {}, which no release of memtide has written: record it anew",
                                database.path(), format));
    }
    if (format > current_format) {
        throw Error(fmt::format("{} has capture format {}, and this memtide reads up to {}: upgrade memtide",
                                database.path(), format, current_format));
    }
    check_schema(database, format);
}

}  // namespace

bool may_be_capture(const fs::path& path) {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || path.extension() == ".memtide" || has_log(path)) {
        return !fs::is_directory(path, ignored);
    }
    return Header(path).starts_like_sqlite();
}

std::unique_ptr<Database> open_capture(const fs::path& path) {
    const auto open_in_place = [&](Database::Access access) {
        auto database = std::make_unique<Database>(path.string(), access);
        check_format(*database);
        return database;
    };
    try {
        return open_in_place(inspect(path));
    } catch (const Unreachable&) {
        if (!has_log(path)) {
            // The file system has no locks, but nobody is writing.
            return open_in_place(Database::Access::ReadImmutable);
        }
        // The log has to be applied first, which reading may not do here.
        const PrivateCopy copy(path);
        if (!copy) {
            throw;
        }
        Database recovered(copy.file().string(), Database::Access::Recover, path.string());
        check_format(recovered);
        auto lasting = std::make_unique<Database>(path.string(), Database::Access::Temporary);
        lasting->copy_from(recovered);
        return lasting;
    }
}

}  // namespace memtide::store
