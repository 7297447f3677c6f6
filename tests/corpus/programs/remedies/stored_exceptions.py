"""Failures are stored as exceptions, whose tracebacks keep the locals of the failed call."""

import sys
import time

FIXED = "--fixed" in sys.argv


def parse(number):
    content = b"?" * 600_000  # GUILTY
    if not content.startswith(b"{"):
        raise ValueError(f"record {number} is not an object")


failures = []
for step in range(100):
    try:
        parse(step)
    except ValueError as error:
        failures.append(repr(error) if FIXED else error)
    time.sleep(0.06)
