"""A reader outruns its worker thread through a queue.Queue that has no limit."""

import queue
import sys
import threading
import time

FIXED = "--fixed" in sys.argv
frames = queue.Queue(maxsize=8 if FIXED else 0)


def work():
    while True:
        frames.get()
        time.sleep(0.05)


threading.Thread(target=work, daemon=True).start()
end = time.monotonic() + 6
while time.monotonic() < end:
    frames.put(b"f" * 130_000)  # GUILTY
    time.sleep(0.01)
