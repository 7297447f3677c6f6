"""A MemoryHandler has no target, so reaching its capacity never empties its buffer."""

import logging
import logging.handlers
import sys
import time

FIXED = "--fixed" in sys.argv
logger = logging.getLogger("audit")
logger.setLevel(logging.INFO)
logger.addHandler(logging.handlers.MemoryHandler(capacity=20, target=logging.NullHandler() if FIXED else None))
for step in range(100):
    for row in range(20):
        logger.info("payload %s", f"{step:03}:{row:02}" * 5000)  # GUILTY
    time.sleep(0.06)
