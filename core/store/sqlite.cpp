#include "store/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cctype>
#include <filesystem>

#include "model/text.hpp"

namespace memtide::store {
namespace {

constexpr int busy_timeout_ms = 3000;
constexpr std::int64_t unlimited_size = std::int64_t{1} << 56U;
constexpr int steps_between_checks = 10'000;

std::int64_t size_with_log(const std::string& path) {
    std::error_code ignored;
    const std::string target = std::filesystem::weakly_canonical(path, ignored).string();
    const auto size_of = [&](const std::string& file) {
        return std::max<std::int64_t>(static_cast<std::int64_t>(std::filesystem::file_size(file, ignored)), 0);
    };
    return size_of(path) + size_of(target + "-wal");
}

/// Escapes slashes too, so that no file name can pass for a URI's authority or parameters.
std::string uri_of(std::string_view path, Database::Access access) {
    if (access == Database::Access::Temporary) {
        return "";
    }
    std::string uri = path.starts_with('/') ? "file:" : "file:./";
    for (const unsigned char byte : path) {
        uri += std::isalnum(byte) != 0 ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
    }
    const bool unlocked = access == Database::Access::WriteUnlocked || access == Database::Access::Recover;
    return uri + (access == Database::Access::ReadImmutable ? "?immutable=1" : unlocked ? "?vfs=unix-none" : "");
}

bool only_reads(Database::Access access) {
    return access == Database::Access::Read || access == Database::Access::ReadImmutable;
}

}  // namespace

void Query::Reset::operator()(sqlite3_stmt* statement) const {
    sqlite3_reset(statement);
}

Query::Query(const Database& database, sqlite3_stmt* statement) : database_(&database), statement_(statement) {
    sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 1);
}

bool Query::next() {
    database_->check_stop();
    database_->steps_ = static_cast<unsigned>(sqlite3_stmt_status(statement_.get(), SQLITE_STMTSTATUS_VM_STEP, 0));
    const int status = sqlite3_step(statement_.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) {
        database_->fail();
    }
    return status == SQLITE_ROW;
}

bool Query::is_null(int column) const {
    return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

bool Query::is_text(int column) const {
    return sqlite3_column_type(statement_.get(), column) == SQLITE_TEXT;
}

std::int64_t Query::integer(int column) const {
    return sqlite3_column_int64(statement_.get(), column);
}

std::int64_t Query::integer_up_to(int column, std::int64_t last) const {
    if (integer(column) < 0 || integer(column) > last) {
        database_->fail_damaged("a code is out of range");
    }
    return integer(column);
}

std::string Query::text(int column) const {
    const BlobView bytes = blob(column);
    database_->allow_for_text(bytes.size());
    return to_utf8({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

BlobView Query::blob(int column) const {
    const auto* data = static_cast<const std::uint8_t*>(sqlite3_column_blob(statement_.get(), column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Query::bind_null() {
    sqlite3_bind_null(statement_.get(), ++bound_);
}

void Query::bind_integer(std::int64_t value) {
    sqlite3_bind_int64(statement_.get(), ++bound_, value);
}

void Query::bind_text(std::string_view value) {
    // Python's sqlite3 module refuses a whole result over one byte that is not UTF-8.
    const std::string valid = to_utf8(value);
    sqlite3_bind_text64(statement_.get(), ++bound_, valid.data(), valid.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

void Query::bind_blob(BlobView value) {
    sqlite3_bind_blob64(statement_.get(), ++bound_, value.data(), value.size(), SQLITE_TRANSIENT);
}

void Database::Close::operator()(sqlite3* connection) const {
    sqlite3_close_v2(connection);
}

void Database::Close::operator()(sqlite3_stmt* statement) const {
    sqlite3_finalize(statement);
}

Database::Database(const std::string& path, Access access, const std::string& name)
    : path_(name.empty() ? path : name), access_(access), file_size_(writes() ? unlimited_size : size_with_log(path)) {
    open(path);
}

void Database::reopen(const std::string& path) {
    statements_.clear();
    connection_.reset();
    path_ = path;
    open(path);
}

bool Database::has_moved() const {
    int moved = 0;
    sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0;
}

void Database::open(const std::string& path) {
    const int mode = only_reads(access_) ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    sqlite3* opened = nullptr;
    const int status =
        sqlite3_open_v2(uri_of(path, access_).c_str(), &opened, mode | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(opened);
    if (status != SQLITE_OK) {
        fail();
    }
    sqlite3_busy_timeout(opened, busy_timeout_ms);
    // Captures are passed around. memtide reads only tables, so a file's own views and triggers never need to run.
    for (const int option :
         {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_TRUSTED_SCHEMA}) {
        sqlite3_db_config(opened, option, 0, nullptr);
    }
    if (access_ == Access::Recover) {
        // The index of the log is then kept in memory, which takes no lock.
        execute("PRAGMA locking_mode = EXCLUSIVE");
    }
    if (!writes()) {
        const auto must_stop = [](void* self) {
            auto& database = *static_cast<Database*>(self);
            database.steps_ += steps_between_checks;
            return database.is_overworked() || database.stop_.stop_requested() ? 1 : 0;
        };
        sqlite3_progress_handler(opened, steps_between_checks, must_stop, this);
        // Each series of a day goes through the same few megabytes of samples.
        execute("PRAGMA cell_size_check = ON; PRAGMA cache_size = -16000");
    }
}

bool Database::is_overworked() const {
    // Several times what it takes to read and sort a file of nothing but the shortest rows.
    return steps_ > 1'000'000 + 8 * file_size_;
}

void Database::allow_for(std::size_t bytes) const {
    // SQLite asks only after a thousand rows or so, and each of them can take long to unpack.
    check_stop();
    unpacked_ += static_cast<std::int64_t>(bytes);
    if (unpacked_ > 256 * mib + 64 * file_size_) {
        fail_damaged("it unpacks to far more than a capture of its size can hold");
    }
}

void Database::allow_for_text(std::size_t length) const {
    // Text is copied a few times on its way to the user.
    allow_for(length > kib ? 4 * length : 0);
}

bool Database::try_commit() {
    if (try_execute("COMMIT")) {
        return true;
    }
    if (sqlite3_errcode(connection_.get()) != SQLITE_BUSY) {
        fail();
    }
    return false;
}

void Database::execute(const std::string& script) {
    if (!try_execute(script)) {
        fail();
    }
}

bool Database::try_execute(const std::string& script) {
    steps_ = 0;
    return sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Database::check_stop() const {
    if (stop_.stop_requested()) {
        throw Error(writes() ? "writing was cancelled" : "reading was cancelled");
    }
}

void Database::copy_from(const Database& source) {
    sqlite3_backup* backup = sqlite3_backup_init(connection_.get(), "main", source.connection_.get(), "main");
    if (backup == nullptr) {
        fail();
    }
    const int status = sqlite3_backup_step(backup, -1);
    if (sqlite3_backup_finish(backup) != SQLITE_OK || status != SQLITE_DONE) {
        fail();
    }
}

void Database::fail() const {
    const int status = sqlite3_errcode(connection_.get());
    const char* message = sqlite3_errmsg(connection_.get());
    check_stop();
    if (status == SQLITE_INTERRUPT) {
        fail_damaged("reading it would never end");
    }
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB || (status == SQLITE_ERROR && !writes())) {
        fail_damaged(elide(message, 200));
    }
    const std::string text = fmt::format("cannot {} {}: {}", writes() ? "write" : "read", path_, message);
    if (status == SQLITE_READONLY || status == SQLITE_CANTOPEN || status == SQLITE_BUSY || status == SQLITE_IOERR) {
        throw Unreachable(text);
    }
    throw Error(text);
}

void Database::fail_damaged(std::string_view symptom) const {
    throw Error(fmt::format("{} is damaged ({}): copy it again, or record anew", path_, symptom));
}

sqlite3_stmt* Database::prepare(std::string_view sql) const {
    auto found = statements_.find(sql);
    if (found == statements_.end()) {
        sqlite3_stmt* statement = nullptr;
        if (sqlite3_prepare_v2(connection_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr) !=
            SQLITE_OK) {
            fail();
        }
        found = statements_.emplace(sql, std::unique_ptr<sqlite3_stmt, Close>(statement)).first;
    }
    return found->second.get();
}

}  // namespace memtide::store
