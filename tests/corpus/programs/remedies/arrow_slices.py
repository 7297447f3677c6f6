"""The first rows of each table are kept as a slice, which keeps the whole table."""

import sys
import time

import pyarrow

FIXED = "--fixed" in sys.argv
previews = []
for _ in range(100):
    table = pyarrow.table({"reading": pyarrow.array(range(100_000))})  # GUILTY
    previews.append(table.take([0, 1, 2]) if FIXED else table[:3])
    time.sleep(0.06)
