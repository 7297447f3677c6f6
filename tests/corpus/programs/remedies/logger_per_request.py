"""Each request gets a logger with a name of its own, and logging keeps loggers for ever."""

import logging
import sys
import time
import uuid

FIXED = "--fixed" in sys.argv


def serve(request):
    if FIXED:
        logger = logging.LoggerAdapter(logging.getLogger("server"), {"request": request})
    else:
        logger = logging.getLogger(f"server.{request}")  # GUILTY
    logger.debug("served")


for _ in range(100):
    for _ in range(800):
        serve(uuid.uuid4())
    time.sleep(0.06)
