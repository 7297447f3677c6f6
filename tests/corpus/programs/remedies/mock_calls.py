"""A Mock stands in for an uploader, and records the arguments of every call."""

import sys
import time
from unittest import mock

FIXED = "--fixed" in sys.argv
storage = mock.Mock()
for step in range(100):
    storage.upload(f"part-{step}", b"p" * 600_000)  # GUILTY
    if FIXED:
        storage.reset_mock()
    time.sleep(0.06)
