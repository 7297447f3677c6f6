"""The database is a file, but its temporary tables are in memory and are never dropped."""

import sqlite3
import sys
import time

FIXED = "--fixed" in sys.argv
database = sqlite3.connect("events.db", isolation_level=None)
database.execute("PRAGMA temp_store = MEMORY")
rows = [("event " * 200,)] * 400
for batch in range(100):
    database.execute(f"CREATE TEMPORARY TABLE batch{batch} (body TEXT)")
    database.executemany(f"INSERT INTO batch{batch} VALUES (?)", rows)  # GUILTY
    if FIXED:
        database.execute(f"DROP TABLE batch{batch}")
    time.sleep(0.06)
database.close()
