"""Copies a capture and puts wrong values into one of its columns: damage.py SOURCE TARGET SEED."""

import contextlib
import random
import shutil
import sqlite3
import sys

VALUES = [0, -1, 1, 7, 2**31 - 1, 2**31, 2**40, 2**62, 2**63 - 1, -(2**63), 1e300, None, "", "[1,1,1]", b"\1\xff\xff"]


def damage(source, target, seed):
    """Returns what was done."""
    choices = random.Random(seed)
    shutil.copyfile(source, target)
    with contextlib.closing(sqlite3.connect(target)) as database, database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        table = choices.choice([name for name in tables if database.execute(f"SELECT 1 FROM {name}").fetchone()])
        column = choices.choice([row[1] for row in database.execute(f"PRAGMA table_info({table})")])
        share, value = choices.choice([1, 0.3, 0.02]), choices.choice(VALUES)
        database.create_function("chosen", 0, lambda: choices.random() < share)
        # A row's id takes only integers.
        with contextlib.suppress(sqlite3.IntegrityError):
            database.execute(f'UPDATE OR IGNORE {table} SET "{column}" = ? WHERE chosen()', [value])
    return f"{table}.{column} = {value!r} in {share} of its rows"


if __name__ == "__main__":
    print(damage(sys.argv[1], sys.argv[2], int(sys.argv[3])))
