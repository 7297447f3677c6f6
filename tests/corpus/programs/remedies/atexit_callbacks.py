"""Each writer registers its close() with atexit, which keeps it alive until the process ends."""

import atexit
import sys
import time

FIXED = "--fixed" in sys.argv


class Writer:
    def __init__(self):
        self.buffer = b"w" * 600_000  # GUILTY
        self.closed = False
        atexit.register(self.close)

    def close(self):
        self.closed = True
        if FIXED:
            atexit.unregister(self.close)


for _ in range(100):
    Writer().close()
    time.sleep(0.06)
