"""Keeps tensors or arrays in the named way, beside a harmless list: torch_holders.py NAME."""

import os
import sys
import time
from pathlib import Path

import memtide
import numpy as np
import torch


def steps():
    for step in range(130):
        yield step
        memtide.step(step)
        time.sleep(0.05)


def running_sum():
    model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.Tanh(), torch.nn.Linear(512, 1))
    total, harmless = 0, []
    for _ in steps():
        loss = model(torch.randn(256, 256)).mean()
        total = total + loss
        harmless.append(loss.detach())


def tensor_views():
    firsts, harmless = [], []
    for _ in steps():
        batch = torch.ones(512, 512)
        firsts.append(batch[0, :8])
        harmless.append(batch[1, :8].clone())


def trained_models():
    models = []
    for _ in steps():
        model = torch.nn.Linear(512, 512)
        model(torch.ones(512)).sum().backward()
        models.append(model)


def hidden_state():
    cell = torch.nn.GRUCell(128, 128)
    cell.state = torch.zeros(256, 128)
    for _ in steps():
        cell.state = cell(torch.randn(256, 128), cell.state)


def on_a_device():
    """The meta device and a stand-in for NVML play the part of a GPU."""
    state, outputs, harmless = Path(os.environ["NVML_STAND_IN_STATE"]), [], []
    for step in steps():
        outputs.append(torch.empty(2 << 20, device="meta"))
        harmless.append(torch.ones(4))
        state.with_suffix(".new").write_text(f"process {os.getpid()} {(1000 + 8 * step) << 20}\n")
        state.with_suffix(".new").replace(state)


class Caching(torch.utils.data.IterableDataset):
    def __init__(self):
        self.cache = []

    def __iter__(self):
        return self

    def __next__(self):
        self.cache.append(np.ones(60_000))
        return 0


def in_a_worker():
    """There, only PyTorch's own frames have the dataset."""
    batches = iter(torch.utils.data.DataLoader(Caching(), num_workers=1, multiprocessing_context="fork"))
    for _ in steps():
        next(batches)


def array_views():
    dataset, firsts, harmless = np.ones((2000, 2000)), [], []
    for step in steps():
        firsts.append({"row": np.ones((256, 512))[0]})
        harmless.append(dataset[step])


def frames():
    import pandas as pd

    table = pd.DataFrame(np.ones((10, 8)))
    for _ in steps():
        table = pd.concat([table, pd.DataFrame(np.ones((6000, 8)))], ignore_index=True)


torch.set_num_threads(1)
globals()[sys.argv[1]]()
