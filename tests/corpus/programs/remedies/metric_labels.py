"""A Prometheus histogram is labelled with the raw path, so each request makes a new series."""

import sys
import time

from prometheus_client import Histogram

FIXED = "--fixed" in sys.argv
latency = Histogram("request_seconds", "Time to serve a request", ["path"])
for step in range(100):
    for request in range(120):
        path = "/orders/{id}" if FIXED else f"/orders/{step}-{request}"
        latency.labels(path).observe(0.01)  # GUILTY
    time.sleep(0.06)
