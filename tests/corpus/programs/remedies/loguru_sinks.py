"""Each job calls loguru's logger.add() to capture its log, and never removes the sink."""

import io
import sys
import time

from loguru import logger

FIXED = "--fixed" in sys.argv
logger.remove()


def run(job):
    sink = logger.add(io.StringIO())
    logger.info("job {}: {}", job, "row " * 3000)  # GUILTY
    if FIXED:
        logger.remove(sink)


for step in range(100):
    run(step)
    time.sleep(0.06)
