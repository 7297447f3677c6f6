#include "store/schema_check.hpp"

#include <mutex>

namespace memtide::store {
namespace {

/// By name, and without white space, in which SQLite's versions differ when they add a column.
using Definitions = std::map<std::string, std::string>;

Definitions definitions_in(const Database& database) {
    Definitions definitions;
    for (Query row = database.query("SELECT name, sql FROM sqlite_master WHERE type IN ('table', 'index')");
         row.next();) {
        std::string& sql = definitions[row.text(0)] = row.text(1);
        std::erase_if(sql, [](char letter) { return letter == ' ' || letter == '\n' || letter == '\r'; });
    }
    return definitions;
}

const Definitions& definitions_after(std::span<const Migration> steps) {
    static std::mutex mutex;
    static std::map<Migration, Definitions> by_last_step;
    const std::lock_guard lock(mutex);
    Definitions& definitions = by_last_step[steps.back()];
    if (definitions.empty()) {
        Database model("", Database::Access::Temporary);
        migrate(model, steps);
        definitions = definitions_in(model);
    }
    return definitions;
}

}  // namespace

void check_schema(const Database& database, std::span<const Migration> steps) {
    const Definitions found = definitions_in(database);
    for (const auto& [name, sql] : definitions_after(steps)) {
        if (const auto same = found.find(name); same == found.end() || same->second != sql) {
            database.fail_damaged(name + (same == found.end() ? " is missing" : " has been redefined"));
        }
    }
}

}  // namespace memtide::store
