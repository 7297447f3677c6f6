"""A ten-element slice is kept from each array, and pins the whole array as its base."""

import sys
import time

import numpy as np

FIXED = "--fixed" in sys.argv
generator = np.random.default_rng(0)
best = []
for _ in range(100):
    order = np.argsort(generator.random(75_000))  # GUILTY
    best.append(order[:10].copy() if FIXED else order[:10])
    time.sleep(0.06)
