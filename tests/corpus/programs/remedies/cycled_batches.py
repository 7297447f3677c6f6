"""itertools.cycle() saves every batch of the first pass in order to repeat it."""

import itertools
import sys
import time

FIXED = "--fixed" in sys.argv


def read_batches():
    for number in range(10_000):
        yield bytes([number % 256]) * 600_000  # GUILTY


def repeat_batches():
    while True:
        yield from read_batches()


batches = repeat_batches() if FIXED else itertools.cycle(read_batches())
for _ in range(100):
    next(batches)
    time.sleep(0.06)
