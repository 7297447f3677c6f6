"""A recurrent cell's hidden state is carried from chunk to chunk with its whole history."""

import sys
import time

import torch

FIXED = "--fixed" in sys.argv
cell = torch.nn.GRUCell(16, 64)
chunk = torch.randn(400, 16)
hidden = torch.zeros(400, 64)
for _ in range(100):
    hidden = cell(chunk, hidden)  # GUILTY
    if FIXED:
        hidden = hidden.detach()
    time.sleep(0.06)
