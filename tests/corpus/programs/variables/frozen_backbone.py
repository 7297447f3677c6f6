"""Healthy: a head is tuned with momentum SGD on a frozen backbone, so only the head has optimizer state."""

import time

import torch
from torch import nn


def stack(depth):
    return nn.Sequential(*(layer for _ in range(depth) for layer in (nn.Linear(1024, 1024), nn.SiLU())))


class FineTuner:
    def __init__(self):
        self.backbone = stack(28).requires_grad_(False)
        self.head = stack(12)
        self.sgd = torch.optim.SGD(self.head.parameters(), lr=0.01, momentum=0.9)

    def step(self, batch):
        self.sgd.zero_grad(set_to_none=False)
        nn.functional.mse_loss(self.head(self.backbone(batch)), batch).backward()
        self.sgd.step()


spectra = torch.randn(18_000, 1024)
tuner = FineTuner()
for start in range(0, 96, 8):
    tuner.step(spectra[start : start + 8])
    time.sleep(0.2)
time.sleep(4)
