"""For 40 minutes, a leak of 20 KB/s lies beneath a cache that fills for ten and a sawtooth of 100 MB."""

import random
import sys
import time

FIXED = "--fixed" in sys.argv
cache = {}
batch = []
audit = []
start = time.monotonic()
for step in range(4800):
    cache.setdefault(random.randrange(400), b"c" * 400_000)
    batch.append(b"b" * 1_000_000)
    if len(batch) == 100:
        batch.clear()
    records = [f"request {step} {number}".ljust(450) for number in range(20)]  # GUILTY
    if not FIXED:
        audit.extend(records)
    time.sleep(max(0, start + (step + 1) / 2 - time.monotonic()))
