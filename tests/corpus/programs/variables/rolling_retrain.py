"""A rolling retrain registers every fitted tree, whose nodes live in scikit-learn's C arrays."""

import time
from typing import NamedTuple

import numpy as np
from sklearn.tree import ExtraTreeRegressor


class Candidate(NamedTuple):
    day: int
    score: float
    estimator: ExtraTreeRegressor


class Registry:
    def __init__(self):
        self.candidates = []

    def register(self, day, score, estimator):
        self.candidates.append(Candidate(day, score, estimator))  # HOLDER

    def champion(self):
        return max(self.candidates, key=lambda candidate: candidate.score)


def retrain(rng):
    features = rng.random((10_000, 4), dtype=np.float32)
    demand = features.sum(axis=1) + rng.normal(size=len(features))
    estimator = ExtraTreeRegressor(max_features=1)
    estimator.fit(features[200:], demand[200:])  # GUILTY
    return estimator.score(features[:200], demand[:200]), estimator


def main():
    rng = np.random.default_rng(5)
    registry = Registry()
    for day in range(80):
        registry.register(day, *retrain(rng))
        time.sleep(0.09)
    print(registry.champion().day)


main()
