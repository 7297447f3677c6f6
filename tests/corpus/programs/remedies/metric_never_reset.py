"""A torchmetrics metric keeps every prediction, because no epoch ends with reset()."""

import sys
import time

import torch
from torchmetrics.regression import CosineSimilarity

FIXED = "--fixed" in sys.argv
metric = CosineSimilarity(reduction="mean")
targets = torch.randn(300, 512)
for step in range(100):
    metric.update(targets + torch.randn(300, 512), targets)  # GUILTY
    if step % 4 == 3 and FIXED:
        metric.reset()
    time.sleep(0.06)
