"""An lru_cache without a limit is called with keys that never repeat."""

import functools
import sys
import time

FIXED = "--fixed" in sys.argv


@functools.lru_cache(maxsize=4 if FIXED else None)
def render(page):
    return f"<p>{page:05}</p>" * 50_000  # GUILTY


for step in range(100):
    render(step)
    time.sleep(0.06)
