#pragma once

#include <functional>

#include "model/holder.hpp"
#include "model/ledger.hpp"
#include "model/run.hpp"
#include "store/sqlite.hpp"

// How a table is described. Its definition, its reading, its writing and its merging all follow from that.

namespace memtide::store {

/// Formats before the oldest were never released.
constexpr int oldest_format = 4;
constexpr int current_format = 5;

int format_of(const Database& database);

/// What a column's numbers mean, where a merge has to change them.
enum class Reference { None, Moment, Image, Gpu, Stack, Segment, Holder };

struct Column {
    std::string name;
    std::string declaration = "INTEGER";
    Reference reference = Reference::None;
    /// The format that added it, and the SQL that stands for it in a capture from before.
    int since = oldest_format;
    std::string before = "NULL";
    /// Where a released format has it at the end of the definition, rather than at its place in the description.
    bool defined_last = false;

    /// The SQL that reads it from a capture of that format.
    const std::string& in(int format) const { return format >= since ? name : before; }
};

class Table {
public:
    /// A table with a `key` has no row id. An empty one says that a column declares it.
    Table(std::string name, std::vector<Column> columns, std::optional<std::string> key = {});

    const std::string& name() const { return name_; }
    const std::vector<Column>& columns() const { return columns_; }
    const Column& column(std::string_view name) const;
    /// A table exists from the format that added its first column. In a capture from before, it reads as empty.
    bool exists_in(int format) const { return format >= columns_.front().since; }
    /// Those that the format has, in the order of its definition.
    std::vector<Column> columns_defined_in(int format) const;
    std::string definition(int format) const;

    /// Asks for every column. `clause` is what follows the table's name.
    template <class... Values>
    Query select(const Database& database, std::string_view clause, const Values&... values) const {
        return database.query(selection(format_of(database)).append(clause), values...);
    }

    /// Takes a value for each column, and replaces any row with the same key.
    const std::string& insertion() const { return insertion_; }
    template <class... Values>
    void insert(Database& database, const Values&... values) const {
        database.run(insertion_, values...);
    }

private:
    std::string selection(int format) const;

    std::string name_;
    std::vector<Column> columns_;
    std::optional<std::string> key_;
    std::string insertion_;
};

template <class Value>
constexpr Reference reference_of() {
    using enum Reference;
    if constexpr (requires(Value value) { value.has_value(); }) {
        return reference_of<typename Value::value_type>();
    }
    return std::is_same_v<Value, Time>        ? Moment
           : std::is_same_v<Value, ImageId>   ? Image
           : std::is_same_v<Value, GpuId>     ? Gpu
           : std::is_same_v<Value, StackId>   ? Stack
           : std::is_same_v<Value, SegmentId> ? Segment
           : std::is_same_v<Value, HolderId>  ? Holder
                                              : None;
}

/// Marks a field whose 0 or empty text means unknown.
struct NullIfEmpty {};

/// A column, and where its value lies in a Row. `place` is a pointer to a member, or a function that returns one.
template <class Row>
struct Field {
    using Bind = std::function<void(Query&, const Row&)>;
    using Read = std::function<void(const Query&, int, Row&)>;

    Field(Column described, Bind binder, Read reader)
        : column(std::move(described)), bind(std::move(binder)), read(std::move(reader)) {}

    template <std::invocable<Row&> Place>
    Field(const char* name, const char* declaration, Place place, std::optional<NullIfEmpty> nullable = {})
        : column{name, declaration, reference_of<std::remove_cvref_t<std::invoke_result_t<Place, Row&>>>()},
          bind([place, nullable](Query& query, const Row& row) {
              const auto& value = std::invoke(place, row);
              nullable ? query.bind(null_if_empty(value)) : query.bind(value);
          }),
          read([place](const Query& query, int index, Row& row) { query.read(index, std::invoke(place, row)); }) {}

    /// For an enum whose values run from 0 to `last`.
    template <class Enum, class Owner>
    Field(const char* name, const char* declaration, Enum Owner::* member, Enum last)
        : column{name, declaration},
          bind([member](Query& query, const Row& row) { query.bind(row.*member); }),
          read([member, last](const Query& query, int index, Row& row) { row.*member = query.code(index, last); }) {}

    /// For an id that the Row does not hold. Without one, SQLite counts up.
    static Field row_id(const char* declaration, std::optional<int> id = {}) {
        return {{"id", declaration},
                [id](Query& query, const Row& /*row*/) { query.bind(id); },
                [](const Query& /*query*/, int /*index*/, Row& /*row*/) {}};
    }

    Field since(int format) && {
        column.since = format;
        return std::move(*this);
    }

    Column column;
    Bind bind;
    Read read;
};

/// A table that holds one Row in each of its rows.
template <class Row>
class RowTable : public Table {
public:
    RowTable(std::string name, std::initializer_list<Field<Row>> fields, std::optional<std::string> key = {})
        : Table(std::move(name), columns_of(fields), std::move(key)), fields_(fields) {}

    /// `on_conflict` is an ON CONFLICT clause. Without one, a row with the same key is replaced.
    void put(Database& database, const Row& row, std::string_view on_conflict = {}) const {
        Query query = database.query(std::string(insertion()).append(on_conflict));
        for (const Field<Row>& field : fields_) {
            field.bind(query, row);
        }
        query.next();
    }

    /// `visit` takes each row, and may move from it.
    template <class Visit, class... Values>
    void for_each(const Database& database, Visit visit, std::string_view clause, const Values&... values) const {
        for (Query query = select(database, clause, values...); query.next();) {
            Row row{};
            int index = 0;
            for (const Field<Row>& field : fields_) {
                field.read(query, index++, row);
            }
            visit(row);
        }
    }

    template <class... Values>
    std::vector<Row> read(const Database& database, std::string_view clause, const Values&... values) const {
        std::vector<Row> rows;
        for_each(database, [&](Row& row) { rows.push_back(std::move(row)); }, clause, values...);
        return rows;
    }

    /// The first that `clause` asks for.
    template <class... Values>
    std::optional<Row> find(const Database& database, std::string_view clause, const Values&... values) const {
        std::vector<Row> rows = read(database, std::string(clause).append(" LIMIT 1"), values...);
        return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
    }

private:
    static std::vector<Column> columns_of(std::initializer_list<Field<Row>> fields) {
        std::vector<Column> columns;
        for (const Field<Row>& field : fields) {
            columns.push_back(field.column);
        }
        return columns;
    }

    std::vector<Field<Row>> fields_;
};

}  // namespace memtide::store
