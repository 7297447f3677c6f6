"""A running total adds up loss tensors, which chains the graphs of all steps."""

import sys
import time

import torch

FIXED = "--fixed" in sys.argv
model = torch.nn.Sequential(torch.nn.Linear(16, 400), torch.nn.Tanh(), torch.nn.Linear(400, 4))
inputs, labels = torch.randn(256, 16), torch.randint(4, (256,))
total = 0.0
for _ in range(100):
    loss = torch.nn.functional.cross_entropy(model(inputs), labels)  # GUILTY
    total += loss.item() if FIXED else loss
    time.sleep(0.06)
