"""One Accelerator serves a whole sweep, and remembers every model and optimizer that it has prepared.
https://github.com/huggingface/accelerate/issues/84"""

import sys
import time

import torch
from accelerate import Accelerator

accelerator = Accelerator(cpu=True)


def trial(rate):
    model = torch.nn.Linear(1024, 1536)  # GUILTY
    optimizer = torch.optim.SGD(model.parameters(), lr=rate)
    model, optimizer = accelerator.prepare(model, optimizer)
    for _ in range(4):
        loss = model(torch.rand(8, 1024)).square().mean()
        accelerator.backward(loss)
        optimizer.step()
        optimizer.zero_grad()
        time.sleep(0.11)
    return loss.item()


end = time.monotonic() + 11
rate = 0.05
while time.monotonic() < end:
    print(f"rate {rate:.5f}: loss {trial(rate):.4f}", flush=True)
    rate *= 0.85
    if "--fixed" in sys.argv:
        accelerator.free_memory()
