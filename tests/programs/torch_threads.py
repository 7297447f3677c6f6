"""Trains in two threads, with forked workers, until SIGTERM or a given step. Prints a digest of the losses."""

import hashlib
import itertools
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def make_trainer():
    model = nn.Sequential(nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 512), nn.GELU(), nn.Linear(512, 1))
    optimizer = torch.optim.Adam(model.parameters())

    def train(inputs, targets):
        optimizer.zero_grad()
        loss = (model(inputs) - targets).square().mean()  # FORWARD
        loss.backward()
        optimizer.step()
        return loss.item()

    return train


def main():
    torch.manual_seed(0)
    torch.set_num_threads(2)
    trainers = [make_trainer(), make_trainer()]
    data = TensorDataset(torch.randn(20 * 256, 128), torch.randn(20 * 256, 1))
    loader = DataLoader(data, batch_size=256, num_workers=1, multiprocessing_context="fork")
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    digest, steps = hashlib.sha256(), 0
    with ThreadPoolExecutor(2) as pool:
        for steps, batch in enumerate(batches, 1):
            digest.update(repr([each.result() for each in [pool.submit(train, *batch) for train in trainers]]).encode())
            if steps == 1:
                print("ready", flush=True)
            if stop.is_set() or [str(steps)] == sys.argv[1:]:
                break
    print(steps, digest.hexdigest())


if __name__ == "__main__":
    main()
