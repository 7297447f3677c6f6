"""The callback of weakref.finalize is a bound method, so its object can never die."""

import sys
import time
import weakref

FIXED = "--fixed" in sys.argv
leases = set()


class Tile:
    def __init__(self, number):
        self.number = number
        self.pixels = b"t" * 600_000  # GUILTY
        leases.add(number)
        if FIXED:
            weakref.finalize(self, leases.discard, number)
        else:
            weakref.finalize(self, self.release)

    def release(self):
        leases.discard(self.number)


for step in range(100):
    Tile(step)
    time.sleep(0.06)
