"""Each job adds a handler to one logger to capture its log, and never removes it."""

import io
import logging
import sys
import time

FIXED = "--fixed" in sys.argv
logger = logging.getLogger("jobs")
logger.setLevel(logging.INFO)


def run(job):
    handler = logging.StreamHandler(io.StringIO())
    logger.addHandler(handler)
    logger.info("job %d: %s", job, "row " * 3000)  # GUILTY
    if FIXED:
        logger.removeHandler(handler)


for step in range(100):
    run(step)
    time.sleep(0.06)
