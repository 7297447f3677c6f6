"""Work is submitted to a ThreadPoolExecutor faster than it runs, and its queue has no limit."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

FIXED = "--fixed" in sys.argv


def upload(block):
    time.sleep(0.1)
    return len(block)


slots = threading.Semaphore(8)
executor = ThreadPoolExecutor(2)
end = time.monotonic() + 6
while time.monotonic() < end:
    if FIXED:
        slots.acquire()
    future = executor.submit(upload, b"b" * 130_000)  # GUILTY
    if FIXED:
        future.add_done_callback(lambda _: slots.release())
    time.sleep(0.01)
executor.shutdown(cancel_futures=True)
