#include "store/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <cctype>

#include "model/error.hpp"
#include "model/text.hpp"

namespace memtide::store {
namespace {

constexpr int busy_timeout_ms = 3000;

/// Escapes slashes too, so that no file name can pass for a URI's authority or parameters.
std::string uri_of(std::string_view path, Database::Access access) {
    if (access == Database::Access::Temporary) {
        return "";
    }
    std::string uri = path.starts_with('/') ? "file:" : "file:./";
    for (const unsigned char byte : path) {
        uri += std::isalnum(byte) != 0 ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
    }
    return access == Database::Access::ReadImmutable ? uri + "?immutable=1" : uri;
}

bool only_reads(Database::Access access) {
    return access == Database::Access::Read || access == Database::Access::ReadImmutable;
}

}  // namespace

void Query::Reset::operator()(sqlite3_stmt* statement) const {
    sqlite3_reset(statement);
}

bool Query::next() {
    database_->check_stop();
    const int status = sqlite3_step(statement_.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) {
        database_->fail();
    }
    return status == SQLITE_ROW;
}

bool Query::is_null(int column) const {
    return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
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

Database::Database(std::string path, Access access) : path_(std::move(path)), access_(access) {
    const int mode = only_reads(access) ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    sqlite3* opened = nullptr;
    const int status =
        sqlite3_open_v2(uri_of(path_, access).c_str(), &opened, mode | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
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
}

void Database::execute(const std::string& script) {
    if (!try_execute(script)) {
        fail();
    }
}

bool Database::try_execute(const std::string& script) {
    return sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr) == SQLITE_OK;
}

void Database::check_stop() const {
    if (stop_.stop_requested()) {
        throw Error("reading was cancelled");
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
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB || (status == SQLITE_ERROR && only_reads(access_))) {
        fail_damaged(message);
    }
    throw Error(fmt::format("cannot {} {}: {}", access_ == Access::Write ? "write" : "read", path_, message));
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
