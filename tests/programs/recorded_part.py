"""Leaks before, inside and after a part that it records itself. The leak inside takes `steps` steps."""

import sys
import time

import memtide

capture, steps = sys.argv[1], int(sys.argv[2])
before = b"x" * (30 << 20)
pages = []


def load_page(number):
    return [f"{number} {line}" * 20 for line in range(6000)]  # MADE


with memtide.record(capture, force=True) as recording:
    for number in range(steps):
        pages.append(load_page(number))  # KEPT
        memtide.step()
        time.sleep(0.05)
after = b"x" * (300 << 20)
print(recording.capture.report().verdict)
