"""catch_warnings(record=True) wraps the whole job, and keeps every warning."""

import sys
import time
import warnings

FIXED = "--fixed" in sys.argv
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    for step in range(100):
        for row in range(200):
            warnings.warn(f"row {row} of batch {step} is malformed: {'?' * 2500}", stacklevel=1)  # GUILTY
        if FIXED:
            caught.clear()
        time.sleep(0.06)
