"""Takes tracemalloc snapshots and logs its RSS, as people do before they turn to memtide. Prints the right answers."""

import ctypes
import datetime
import json
import sys
import tracemalloc
from pathlib import Path

folder, turns, native_size = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
kept = []


def leak():
    kept.append(b"x" * 1_000_000)  # leak


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


tracemalloc.start(5)
table = b"y" * 3_000_000  # constant
answers = []
for turn in range(1, turns + 1):
    leak()  # caller
    ctypes.memset(libc.malloc(native_size), 1, native_size)
    snapshot = tracemalloc.take_snapshot()
    statistics = snapshot.statistics("lineno")
    for kind in ("dumps", "tables"):
        (folder / kind).mkdir(exist_ok=True)
    snapshot.dump(folder / "dumps" / f"heap-{turn}.bin")
    rows = [f"{each.traceback},{each.size},{each.count}\n" for each in statistics]
    (folder / "tables" / f"snapshot-{turn * 2.5}.csv").write_text("traceback,size,count\n" + "".join(rows))
    now = datetime.datetime(2026, 3, 25, 23, 59, 50) + datetime.timedelta(seconds=turn * 2.5)
    with (folder / "job.log").open("a") as log:
        print(f"[{now}] INFO worker memory: {resident() / 2**20:.2f} (mb)", file=log)
    with (folder / "printed.log").open("a") as log:
        print(*(f"{now} - INFO - {each}" for each in statistics[:2]), sep="\n", file=log)
    own = {each.traceback[0].lineno: [each.size, each.count] for each in statistics[:2]}
    answers.append({"total": sum(each.size for each in statistics), "lines": own})
    if turn == 1:
        first = snapshot
(folder / "diff.txt").write_text("".join(f"{each}\n" for each in snapshot.compare_to(first, "lineno")[:2]))
print(json.dumps(answers))
