"""A scoring service files every batch of residuals under its region, deep inside a monitor."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np


@dataclass
class RegionStats:
    batches: int = 0
    residuals: list = field(default_factory=list)


class DriftMonitor:
    def __init__(self):
        self.regions = defaultdict(RegionStats)

    def observe(self, region, errors):
        stats = self.regions[region]
        stats.batches += 1
        stats.residuals.append(errors)  # HOLDER


class ScoringService:
    def __init__(self):
        self.coefficients = np.linspace(-1, 1, 4)
        self.monitor = DriftMonitor()

    def score(self, region, features, actual):
        predicted = features @ self.coefficients
        errors = np.subtract(actual, predicted)  # GUILTY
        self.monitor.observe(region, errors)
        return float(errors.std())


def main():
    rng = np.random.default_rng(3)
    service = ScoringService()
    features, actual = rng.random((150_000, 4)), rng.random(150_000)
    for request in range(100):
        service.score(("emea", "apac", "amer")[request % 3], features, actual)
        time.sleep(0.1)


if __name__ == "__main__":
    main()
