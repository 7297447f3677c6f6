#include "store/write/life_writer.hpp"

namespace memtide::store {

void LifeWriter::put(std::span<const BlockLife> lives) {
    for (BlockLife life : lives) {
        const std::int64_t least = least_bytes_.at(life.died ? 1 : 0);
        if (std::uniform_int_distribution<std::int64_t>(1, least)(random_) > life.bytes.count) {
            database_.run("DELETE FROM " + table_.name() + " WHERE maker = ? AND serial = ?", life.maker, life.serial);
            continue;
        }
        life.bytes.count = std::max(life.bytes.count, least);
        table_.put(database_, life);
        ++rows_since_count_;
    }
}

void LifeWriter::fit_budget() {
    if (rows_since_count_ > most_rows_ / 8) {
        rows_since_count_ = 0;
        thin(false);
        thin(true);
    }
}

void LifeWriter::thin(bool dead) {
    constexpr std::int64_t first_least = 64 * kib;
    std::int64_t& least = least_bytes_.at(dead ? 1 : 0);
    while (database_.scalar("SELECT count(*) FROM " + table_.name() + " WHERE (died_us NOT NULL) = ?", dead) >
           most_rows_ / 2) {
        least = std::max(first_least, 2 * least);
        database_.run("DELETE FROM " + table_.name() + " WHERE (died_us NOT NULL) = ? AND abs(random() % ?) >= bytes",
                      dead, least);
        database_.run("UPDATE " + table_.name() + " SET bytes = ?1 WHERE (died_us NOT NULL) = ?2 AND bytes < ?1", least,
                      dead);
    }
}

}  // namespace memtide::store
