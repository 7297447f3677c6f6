"""Trains with forked DataLoader workers, and keeps both undetached losses and shared batches."""

import time

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Sequences(Dataset):
    def __len__(self):
        return 140 * 32

    def __getitem__(self, index):
        return torch.randn(24, 16), torch.zeros(4096)


class Forecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(16, 64, batch_first=True)
        self.head = nn.Linear(64, 1)

    def forward(self, inputs):
        states, _ = self.lstm(inputs)  # GRAPH
        return self.head(states[:, -1])


def train():
    model = Forecaster()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    loader = DataLoader(Sequences(), batch_size=32, num_workers=2, multiprocessing_context="fork")
    losses, all_masks = [], []
    for inputs, masks in loader:  # BATCHES
        optimizer.zero_grad()
        model(inputs).square().mean().backward()
        optimizer.step()
        losses.append(model(inputs).square().mean())
        all_masks.append(masks.add_(1))
        time.sleep(0.04)


if __name__ == "__main__":
    torch.set_num_threads(1)
    train()
