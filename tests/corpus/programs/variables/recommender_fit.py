"""Healthy: a recommender holds a sparse rating matrix, a fitted forest and a fitted neighbour index."""

import time

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.neighbors import NearestNeighbors


class Recommender:
    def __init__(self):
        self.rng = np.random.default_rng(2)

    def fit_ranker(self):
        features = self.rng.random((20_000, 4), dtype=np.float32)
        self.ranker = ExtraTreesRegressor(30, max_features=1).fit(features, self.rng.random(20_000))

    def fit_neighbours(self):
        self.neighbours = NearestNeighbors(algorithm="brute").fit(self.rng.random((120_000, 64)))

    def load_ratings(self, users, per_user):
        items = np.tile(np.arange(0, per_user * 100, 100, dtype=np.int32), users)
        offsets = np.arange(0, users * per_user + 1, per_user, dtype=np.int32)
        self.ratings = sparse.csr_array((self.rng.random(len(items)), items, offsets), shape=(users, 120_000))


recommender = Recommender()
recommender.fit_ranker()
recommender.fit_neighbours()
recommender.load_ratings(250_000, 50)
time.sleep(7.5)
