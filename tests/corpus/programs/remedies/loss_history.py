"""Validation losses are appended as tensors, and each keeps its autograd graph."""

import sys
import time

import torch

FIXED = "--fixed" in sys.argv
model = torch.nn.Sequential(torch.nn.Linear(16, 300), torch.nn.ReLU(), torch.nn.Linear(300, 1))
inputs, targets = torch.randn(256, 16), torch.randn(256, 1)
losses = []
for _ in range(100):
    loss = torch.nn.functional.mse_loss(model(inputs), targets)  # GUILTY
    losses.append(loss.item() if FIXED else loss)
    time.sleep(0.06)
