"""A failed Future raises its one exception for every caller, and the traceback keeps each caller's locals."""

import sys
import time
from concurrent.futures import Future

FIXED = "--fixed" in sys.argv
settings = Future()
settings.set_exception(OSError("the settings could not be loaded"))


def answer():
    body = b"?" * 600_000  # GUILTY
    try:
        return body[: settings.result()]
    except OSError as error:
        if FIXED:
            error.__traceback__ = None
        return body[:10]


for _ in range(100):
    answer()
    time.sleep(0.06)
