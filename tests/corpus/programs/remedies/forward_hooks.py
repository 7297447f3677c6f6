"""Each ablation registers a forward hook that holds its mask, and never removes it."""

import sys
import time

import torch

FIXED = "--fixed" in sys.argv
model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.ReLU())


def ablate(batch):
    masks = torch.rand(300, 512)  # GUILTY
    handle = model[0].register_forward_hook(lambda module, inputs, output: output * (masks[0] > 0.01))
    with torch.no_grad():
        score = model(batch).mean().item()
    if FIXED:
        handle.remove()
    return score


for _ in range(100):
    ablate(torch.randn(4, 512))
    time.sleep(0.06)
