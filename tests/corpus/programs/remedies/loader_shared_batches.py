"""The label column kept from each DataLoader batch pins the worker's shared memory."""

import sys
import time

import torch

FIXED = "--fixed" in sys.argv


class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 1600

    def __getitem__(self, index):
        return torch.full((10_000,), float(index))


loader = torch.utils.data.DataLoader(Rows(), batch_size=16, num_workers=1, multiprocessing_context="fork")
labels = []
for batch in loader:  # GUILTY
    batch.mean()
    labels.append(batch[:, 0].clone() if FIXED else batch[:, 0])
    time.sleep(0.06)
