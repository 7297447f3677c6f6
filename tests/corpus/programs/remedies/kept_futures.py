"""A dictionary of futures keeps every result after as_completed() has handed it over."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

FIXED = "--fixed" in sys.argv


def fetch(page):
    time.sleep(0.06)
    return bytes([page]) * 600_000  # GUILTY


sizes = {}
with ThreadPoolExecutor(1) as executor:
    pages = {executor.submit(fetch, page): page for page in range(100)}
    for future in as_completed(pages):
        page = pages.pop(future) if FIXED else pages[future]
        sizes[page] = len(future.result())
