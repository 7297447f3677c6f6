#include "store/read/schema_check.hpp"

#include "store/schema.hpp"

namespace memtide::store {
namespace {

std::string without_white_space(std::string sql) {
    std::erase_if(sql, [](char letter) { return letter == ' ' || letter == '\n' || letter == '\r'; });
    return sql;
}

}  // namespace

void check_schema(const Database& database, int format) {
    std::map<std::string, std::string> found;
    for (Query row = database.query("SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'index')");
         row.next();) {
        found[row.text(0)] = without_white_space(row.text(1));
    }
    for (const auto& [name, sql] : definitions_of(format)) {
        if (const auto same = found.find(name); same == found.end() || same->second != without_white_space(sql)) {
            database.fail_damaged(name + (same == found.end() ? " is missing" : " has been redefined"));
        }
    }
}

}  // namespace memtide::store
