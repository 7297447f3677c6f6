"""Pool.apply_async() is called faster than the worker runs, and the arguments queue up in the parent."""

import multiprocessing
import sys
import threading
import time

FIXED = "--fixed" in sys.argv


def compress(block):
    time.sleep(0.05)
    return len(block)


slots = threading.Semaphore(8)
with multiprocessing.get_context("fork").Pool(1) as pool:
    end = time.monotonic() + 6
    while time.monotonic() < end:
        if FIXED:
            slots.acquire()
        block = b"b" * 130_000  # GUILTY
        pool.apply_async(compress, (block,), callback=(lambda _: slots.release()) if FIXED else None)
        time.sleep(0.01)
