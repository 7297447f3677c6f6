#include "store/write/capture_copy.hpp"

#include "store/read/capture_file.hpp"
#include "store/tables.hpp"

namespace memtide::store {

void copy_capture(const std::filesystem::path& original, const std::filesystem::path& copy, bool is_being_recorded) {
    Database database(copy.string(), Database::Access::WriteUnlocked);
    // Without locks, a log can be used only by one who has the file alone.
    database.execute("PRAGMA locking_mode = EXCLUSIVE");
    database.copy_from(*open_capture(original));
    database.execute("PRAGMA journal_mode = DELETE; BEGIN; DELETE FROM recorder");
    if (is_being_recorded && database.scalar("SELECT complete FROM run") == 0) {
        database.run("UPDATE run SET complete = 1");
        tables().notices.put(database, {"stopped", "This is a copy, made while the job was still being recorded."});
    }
    database.execute("COMMIT");
}

}  // namespace memtide::store
