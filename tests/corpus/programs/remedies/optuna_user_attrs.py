"""Each trial puts its predictions in user_attrs, which an in-memory Optuna study keeps."""

import sys
import tempfile
import time

import numpy as np
import optuna

FIXED = "--fixed" in sys.argv


def objective(trial):
    predictions = np.full(75_000, trial.suggest_float("level", 0, 1))  # GUILTY
    if FIXED:
        path = f"{folder}/{trial.number}.npy"
        np.save(path, predictions)
        trial.set_user_attr("predictions", path)
    else:
        trial.set_user_attr("predictions", predictions)
    time.sleep(0.06)
    return float(predictions.mean())


optuna.logging.set_verbosity(optuna.logging.WARNING)
study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
with tempfile.TemporaryDirectory(dir=".") as folder:
    study.optimize(objective, n_trials=100)
