"""An object owns a frame and is also stored in one of its cells; the collector cannot see through the object column.
https://github.com/pandas-dev/pandas/issues/32433"""

import sys
import time

import numpy as np
import pandas as pd

random = np.random.default_rng(0)


class Backtest:
    def __init__(self, name):
        self.name = name
        self.returns = random.normal(0, 0.01, 160_000)  # GUILTY
        source = name if "--fixed" in sys.argv else self
        self.summary = pd.DataFrame({"source": [source], "mean": [self.returns.mean()], "risk": [self.returns.std()]})

    def score(self):
        return float(self.summary["mean"].iloc[0] / self.summary["risk"].iloc[0])


best = float("-inf")
for number in range(120):
    best = max(best, Backtest(f"strategy-{number}").score())
    time.sleep(0.085)
print(best)
