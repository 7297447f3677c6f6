#include "store/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace memtide::store {
namespace {

std::string list_of(std::span<const Column> columns, const std::function<std::string(const Column&)>& text_of) {
    std::string list;
    for (const Column& column : columns) {
        list += (list.empty() ? "" : ", ") + text_of(column);
    }
    return list;
}

}  // namespace

int format_of(const Database& database) {
    return database.scalar<int>("PRAGMA user_version").value_or(0);
}

Table::Table(std::string name, std::vector<Column> columns, std::optional<std::string> key)
    : name_(std::move(name)),
      columns_(std::move(columns)),
      key_(std::move(key)),
      insertion_(fmt::format("REPLACE INTO {} ({}) VALUES ({}) ", name_, list_of(columns_, &Column::name),
                             list_of(columns_, [](const Column& /*column*/) { return "?"; }))) {}

const Column& Table::column(std::string_view name) const {
    const auto found = std::ranges::find(columns_, name, &Column::name);
    return found != columns_.end() ? *found : throw std::logic_error("a column is missing from its description");
}

std::vector<Column> Table::columns_defined_in(int format) const {
    std::vector<Column> defined;
    for (const bool last : {false, true}) {
        std::ranges::copy_if(columns_, std::back_inserter(defined), [&](const Column& column) {
            return column.since <= format && column.defined_last == last;
        });
    }
    return defined;
}

std::string Table::definition(int format) const {
    const auto declare = [](const Column& column) { return column.name + ' ' + column.declaration; };
    return fmt::format("CREATE TABLE {} ({}{}){}", name_, list_of(columns_defined_in(format), declare),
                       key_ && !key_->empty() ? ", PRIMARY KEY (" + *key_ + ")" : "", key_ ? " WITHOUT ROWID" : "");
}

std::string Table::selection(int format) const {
    if (!exists_in(format)) {
        return fmt::format("SELECT * FROM (SELECT {} WHERE FALSE) ",
                           list_of(columns_, [](const Column& column) { return "NULL AS " + column.name; }));
    }
    return fmt::format("SELECT {} FROM {} ", list_of(columns_, [&](const Column& column) { return column.in(format); }),
                       name_);
}

}  // namespace memtide::store
