"""functools.cache on a method keeps every instance alive as a key."""

import functools
import sys
import time

FIXED = "--fixed" in sys.argv


class Document:
    def __init__(self, number):
        self.text = f"word {number:04} " * 60_000  # GUILTY

    @functools.cache  # noqa: B019
    def count_words(self):
        return self.text.count(" ")

    @functools.cached_property
    def words(self):
        return self.text.count(" ")


def measure(number):
    document = Document(number)
    return document.words if FIXED else document.count_words()


for step in range(100):
    measure(step)
    time.sleep(0.06)
