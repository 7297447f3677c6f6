#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "model/error.hpp"
#include "model/units.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace memtide::store {

using Blob = std::vector<std::uint8_t>;
using BlobView = std::span<const std::uint8_t>;

class Database;

/// The file may be sound, but SQLite cannot lock it or bring it up to date where it lies.
class Unreachable : public Error {
public:
    using Error::Error;
};

/// One execution of a cached statement. Its text must not be run again while this lives.
class Query {
public:
    Query(const Database& database, sqlite3_stmt* statement);

    /// Binds the next parameter. An empty optional becomes NULL.
    template <class Value>
    void bind(const Value& value) {
        if constexpr (requires { value.has_value(); }) {
            value ? bind(*value) : bind_null();
        } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
            bind_text(value);
        } else if constexpr (std::is_convertible_v<Value, BlobView>) {
            bind_blob(value);
        } else if constexpr (std::is_same_v<Value, Time>) {
            bind_integer(value.count());
        } else if constexpr (std::is_same_v<Value, Bytes>) {
            bind_integer(value.count);
        } else if constexpr (requires { value.value; }) {
            bind_integer(value.value);
        } else {
            bind_integer(static_cast<std::int64_t>(value));
        }
    }

    /// Moves to the next row, if there is one.
    bool next();

    bool is_null(int column) const;
    bool is_text(int column) const;
    std::int64_t integer(int column) const;
    std::string text(int column) const;
    /// Valid until the next row.
    BlobView blob(int column) const;

    /// Reads an id, a unit, an enum or a number.
    template <class Value>
    Value get(int column) const {
        if constexpr (std::is_same_v<Value, Time> || std::is_same_v<Value, Bytes>) {
            return Value{integer(column)};
        } else if constexpr (std::is_class_v<Value>) {
            return Value{static_cast<std::int32_t>(integer(column))};
        } else {
            return static_cast<Value>(integer(column));
        }
    }

    template <class Value>
    std::optional<Value> maybe(int column) const {
        return is_null(column) ? std::nullopt : std::optional(get<Value>(column));
    }

    /// Reads text, an optional, or whatever get() does.
    template <class Value>
    void read(int column, Value& value) const {
        if constexpr (std::is_same_v<Value, std::string>) {
            value = text(column);
        } else if constexpr (requires { value.has_value(); }) {
            value = maybe<typename Value::value_type>(column);
        } else {
            value = get<Value>(column);
        }
    }

    /// Reads an enum whose values run from 0 to `last`. Any other number means that the file is damaged.
    template <class Enum>
    Enum code(int column, Enum last) const {
        return static_cast<Enum>(integer_up_to(column, static_cast<std::int64_t>(last)));
    }

private:
    struct Reset {
        void operator()(sqlite3_stmt* statement) const;
    };

    std::int64_t integer_up_to(int column, std::int64_t last) const;
    void bind_null();
    void bind_integer(std::int64_t value);
    void bind_text(std::string_view value);
    void bind_blob(BlobView value);

    const Database* database_;
    std::unique_ptr<sqlite3_stmt, Reset> statement_;
    int bound_ = 0;
};

/// A connection, for one thread at a time. Every failure throws an Error that names the file.
///
/// A file that is read may be hostile: its pages can refer to each other in circles, and its data unpack to any size.
/// So the work of each query, and the size of all that is unpacked, are held in proportion to the file's own size.
class Database {
public:
    enum class Access {
        Read,
        /// For a file that nobody writes: takes no locks and makes no files beside it.
        ReadImmutable,
        Write,
        /// For a file system that has no locks.
        WriteUnlocked,
        /// For a copy that SQLite may repair from its log.
        Recover,
        /// A private copy that vanishes on closing; the path only names it in messages.
        Temporary,
    };

    /// Messages name the file as `name`, if that is given.
    Database(const std::string& path, Access access, const std::string& name = {});
    Database(const Database&) = delete;
    Database& operator=(const Database&) = delete;

    /// Runs statements that take no parameters.
    void execute(const std::string& script);
    bool try_execute(const std::string& script);
    /// False if other connections are in the way. The transaction then stays open.
    bool try_commit();

    template <class... Values>
    Query query(std::string_view sql, const Values&... values) const {
        Query result(*this, prepare(sql));
        (result.bind(values), ...);
        return result;
    }

    template <class... Values>
    void run(std::string_view sql, const Values&... values) {
        query(sql, values...).next();
    }

    /// The first column of the first row, unless there is no row or it is NULL.
    template <class Result = std::int64_t, class... Values>
    std::optional<Result> scalar(std::string_view sql, const Values&... values) const {
        Query row = query(sql, values...);
        return row.next() ? row.maybe<Result>(0) : std::nullopt;
    }

    /// From when it is requested, asking for a row throws Error.
    void give_up_on(std::stop_token stop) { stop_ = std::move(stop); }
    const std::stop_token& stop_token() const { return stop_; }
    void check_stop() const;

    /// With its log, when it was opened. A writer trusts its own file, and takes it to be huge.
    std::int64_t file_size() const { return file_size_; }
    /// Call before making something of this size from what was read. Throws Error once that is out of all proportion.
    void allow_for(std::size_t bytes) const;
    /// The same for each use of a text that is longer than names are.
    void allow_for_text(std::size_t length) const;

    void copy_from(const Database& source);
    /// Closes the connection, and goes on with another file in the same way. No query may be alive.
    void reopen(const std::string& path);
    /// The path no longer leads to the file that is open.
    bool has_moved() const;
    const std::string& path() const { return path_; }

    [[noreturn]] void fail() const;
    [[noreturn]] void fail_damaged(std::string_view symptom) const;

private:
    struct Close {
        void operator()(sqlite3* connection) const;
        void operator()(sqlite3_stmt* statement) const;
    };

    friend class Query;

    void open(const std::string& path);
    sqlite3_stmt* prepare(std::string_view sql) const;
    bool writes() const { return access_ == Access::Write || access_ == Access::WriteUnlocked; }
    bool is_overworked() const;

    std::string path_;
    Access access_;
    std::stop_token stop_;
    std::int64_t file_size_ = 0;
    /// Steps of SQLite's machine in the query that is running.
    mutable std::int64_t steps_ = 0;
    mutable std::int64_t unpacked_ = 0;
    std::unique_ptr<sqlite3, Close> connection_;
    mutable std::map<std::string, std::unique_ptr<sqlite3_stmt, Close>, std::less<>> statements_;
};

/// Captures hold NULL, never 0 or "", where a value is unknown.
template <class Value>
std::optional<Value> null_if_empty(const Value& value) {
    return value == Value{} ? std::nullopt : std::optional(value);
}

}  // namespace memtide::store
