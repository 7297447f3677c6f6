"""Keeps objects whose sizes need no rounding. With "trace", prints what tracemalloc makes of each line."""

import json
import os
import sys
import tracemalloc

OVERHEAD = sys.getsizeof(b"")
TOTAL = 48 << 20


def fill(kept):
    for index in range(TOTAL // 256):
        kept[0][index] = b"x" * (256 - OVERHEAD)  # SITE
    for index in range(TOTAL // 512):
        kept[1][index] = b"x" * (512 - OVERHEAD)  # SITE
    for index in range(TOTAL // 20_000):
        kept[2][index] = b"x" * (20_000 - OVERHEAD)  # SITE
    for index in range(TOTAL // 300_000):
        kept[3][index] = b"x" * (300_000 - OVERHEAD)  # SITE


kept = [[None] * (TOTAL // 256) for _ in range(4)]
if "restart" in sys.argv:
    tracemalloc.stop()
if "trace" in sys.argv:
    tracemalloc.start()
fill(kept)
if "trace" in sys.argv:
    statistics = tracemalloc.take_snapshot().statistics("lineno")
    print(json.dumps({row.traceback[0].lineno: row.size for row in statistics[:4]}), flush=True)
os._exit(0)
