"""Each export connects a method to a Django signal with weak=False, and never disconnects it."""

import sys
import time

from django.conf import settings
from django.dispatch import Signal

FIXED = "--fixed" in sys.argv
settings.configure()
row_saved = Signal()


class Export:
    def __init__(self):
        self.rows = b"r" * 600_000  # GUILTY
        self.stale = False

    def invalidate(self, **_):
        self.stale = True


def run():
    export = Export()
    row_saved.connect(export.invalidate, weak=False)
    row_saved.send(sender=None)
    if FIXED:
        row_saved.disconnect(export.invalidate)


for _ in range(100):
    run()
    time.sleep(0.06)
