"""Healthy: a one-shot scikit-learn script in which each stage makes something larger that the next one needs."""

import time

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

raw = np.random.default_rng(0).random((90_000, 12))
churned = raw[:, 0] * raw[:, 1] > 0.3
time.sleep(1.6)
crossed = PolynomialFeatures(2).fit_transform(raw)
time.sleep(1.6)
scaled = StandardScaler().fit_transform(crossed)
time.sleep(1.6)
reduced = PCA(40).fit_transform(scaled)
time.sleep(1.6)
train, test, train_labels, test_labels = train_test_split(reduced, churned, random_state=0)
time.sleep(1.6)
model = RidgeClassifier().fit(train, train_labels)
time.sleep(1.6)
print(model.score(test, test_labels))
