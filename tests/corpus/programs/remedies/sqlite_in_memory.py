"""Events are inserted into an SQLite database that lives in memory."""

import sqlite3
import sys
import tempfile
import time

FIXED = "--fixed" in sys.argv
with tempfile.TemporaryDirectory(dir=".") as folder:
    database = sqlite3.connect(f"{folder}/events.db" if FIXED else ":memory:")
    database.execute("PRAGMA synchronous = OFF")
    database.execute("CREATE TABLE events (body TEXT)")
    rows = [("event " * 200,)] * 400
    for _ in range(100):
        database.executemany("INSERT INTO events VALUES (?)", rows)  # GUILTY
        database.commit()
        time.sleep(0.06)
    database.close()
