"""A live view calls imshow() for each frame, and the Axes keeps every image."""

import sys
import time

import numpy as np
from matplotlib.figure import Figure

FIXED = "--fixed" in sys.argv
axes = Figure().subplots()
frame = np.ones((280, 280))
image = axes.imshow(frame)
for _ in range(100):
    frame += 1
    if FIXED:
        image.set_data(frame)
    else:
        axes.imshow(frame)  # GUILTY
    time.sleep(0.06)
