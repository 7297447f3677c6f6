"""One branch of itertools.tee() is read to its end before the other starts."""

import itertools
import sys
import time

FIXED = "--fixed" in sys.argv


def read_lines():
    for number in range(6000):
        yield f"{number:05}" * 2000  # GUILTY
        if number % 60 == 0:
            time.sleep(0.06)


first, second = itertools.tee(read_lines())
if FIXED:
    size = zeros = 0
    for left, right in zip(first, second):
        size += len(left)
        zeros += right.count("0")
else:
    size = sum(len(line) for line in first)
    zeros = sum(line.count("0") for line in second)
