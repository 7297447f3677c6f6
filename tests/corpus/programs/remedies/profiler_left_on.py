"""torch.profiler has no schedule, so it keeps an event for every operator of the run."""

import os
import sys
import time

import torch

FIXED = "--fixed" in sys.argv
schedule = torch.profiler.schedule(wait=0, warmup=1, active=2, repeat=1) if FIXED else None
profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], schedule=schedule)
profiler.start()
state = torch.zeros(4)
for _ in range(100):
    for _ in range(2500):
        state.neg_()  # GUILTY
    profiler.step()
    time.sleep(0.06)
# Stopping would convert every event, at a cost far above that of the loop.
os._exit(0)
