"""A contrastive trainer extends its bank of negatives with torch.cat and never trims it."""

import time

import torch
from torch import nn


class KeyBank:
    def __init__(self, width):
        self.negatives = torch.empty(0, width)

    def enqueue(self, keys):
        longer = torch.cat([self.negatives, keys.detach()])  # GUILTY
        self.negatives = longer  # HOLDER

    def sample(self, count):
        return self.negatives[torch.randint(len(self.negatives), (count,))]


def train(steps):
    encoder = nn.Linear(32, 512)
    optimizer = torch.optim.SGD(encoder.parameters(), lr=0.01)
    bank = KeyBank(512)
    for _ in range(steps):
        keys = nn.functional.normalize(encoder(torch.randn(640, 32)))
        bank.enqueue(keys)
        loss = (keys @ bank.sample(32).T).logsumexp(1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        time.sleep(0.06)


train(70)
