"""Builds a Keras model for each optuna trial and keeps them all, until it is killed."""

import os
import signal

import keras
import numpy as np
import optuna

MODELS = []


def objective(trial):
    layers = [keras.Input((256,)), keras.layers.Dense(1536, "relu"), keras.layers.Dense(1536), keras.layers.Dense(1)]
    model = keras.Sequential(layers)  # BUILT
    model.compile(keras.optimizers.Adam(trial.suggest_float("rate", 1e-4, 1e-2, log=True)), "mse")
    history = model.fit(np.ones((64, 256)), np.ones(64), verbose=0)  # FITTED
    MODELS.append(model)
    print("trial", trial.number, flush=True)
    return history.history["loss"][-1]


optuna.logging.set_verbosity(optuna.logging.WARNING)
optuna.create_study().optimize(objective, n_trials=25)
os.kill(os.getpid(), signal.SIGKILL)
