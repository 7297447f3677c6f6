"""Healthy: loader workers are forked anew for each epoch and pass their batches through shared memory."""

import time

import torch


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 16 * 16

    def __getitem__(self, index):
        return torch.full((3, 160, 160), index / 256), index % 10


model = torch.nn.Sequential(torch.nn.AvgPool2d(8), torch.nn.Flatten(), torch.nn.Linear(1200, 10))
optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
loader = torch.utils.data.DataLoader(Images(), batch_size=16, shuffle=True, num_workers=2, prefetch_factor=3)
for _epoch in range(5):
    for images, labels in loader:
        torch.nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()
        optimizer.zero_grad()
        time.sleep(0.125)
