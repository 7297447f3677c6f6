"""Healthy: a two-tower model trains with Adam on a table of features held in memory."""

import time

import torch
from torch import nn


class TwoTower(nn.Module):
    def __init__(self):
        super().__init__()
        self.items = nn.ModuleList(nn.Embedding(8000, 128) for _ in range(16))
        self.shopper = nn.Sequential(nn.Linear(96, 512), nn.GELU(), nn.Linear(512, 128))

    def forward(self, profile, item):
        return (self.shopper(profile) * sum(table(item) for table in self.items)).sum(1)


def fit():
    profiles = torch.randn(250_000, 96)
    towers = TwoTower()
    adam = torch.optim.Adam(towers.parameters(), lr=1e-3, fused=True)
    for _ in range(10):
        adam.zero_grad(set_to_none=False)
        scores = towers(profiles[torch.randint(len(profiles), (128,))], torch.randint(8000, (128,)))
        nn.functional.softplus(-scores).mean().backward()
        adam.step()
        time.sleep(0.2)
    time.sleep(4)


fit()
