"""Leaks a block of MIB mebibytes in each step, and keeps the usage of a stand-in for its cgroup up to date.

It ends well once a file `saved` has appeared and some seconds have passed, or when its steps are over.
"""

import os
import sys
import time
from pathlib import Path

steps, mebibytes = map(int, sys.argv[1:3])
group = Path(os.environ["MEMTIDE_CGROUP"])
batches = []
steps_left_after_saving = 70
for _ in range(steps):
    batches.append(b"x" * (mebibytes << 20))  # GUILTY
    (group / "next").write_text(f"{len(batches) * mebibytes << 20}\n")
    (group / "next").replace(group / "memory.current")
    time.sleep(0.05)
    steps_left_after_saving -= Path("saved").exists()
    if not steps_left_after_saving:
        break
print("result")
