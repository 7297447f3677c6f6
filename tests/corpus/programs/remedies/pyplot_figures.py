"""Each report makes a pyplot figure that is never closed."""

import gc
import io
import sys
import time

import matplotlib.pyplot as plt
import numpy as np

FIXED = "--fixed" in sys.argv
plt.switch_backend("agg")
plt.rcParams["figure.max_open_warning"] = 0


def report(step):
    figure = plt.figure(figsize=(7, 5))
    figure.add_artist(plt.Line2D(np.linspace(0, 1, 20), np.sin(np.arange(20) + step) / 2 + 0.5))
    figure.savefig(io.BytesIO(), format="raw")  # GUILTY
    if FIXED:
        plt.close(figure)
        # A closed figure is a reference cycle.
        gc.collect()


for step in range(40):
    report(step)
    time.sleep(0.15)
