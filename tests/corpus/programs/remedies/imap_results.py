"""The workers of Pool.imap() are faster than the loop that takes their results, which queue up in the parent."""

import multiprocessing
import sys
import time

BATCH = 8 if "--fixed" in sys.argv else 1000


def decode(number):
    time.sleep(0.02)
    return bytes([number % 256]) * 400_000


with multiprocessing.get_context("fork").Pool(1) as pool:
    end = time.monotonic() + 7
    while time.monotonic() < end:
        for _ in pool.imap(decode, range(BATCH)):
            time.sleep(0.1)
            if time.monotonic() > end:
                break
