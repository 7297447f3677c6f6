"""A custom autograd function stores its own output on ctx, a cycle that keeps each step's output until a collection.
https://github.com/pytorch/pytorch/issues/25340"""

import sys
import time

import torch

FIXED = "--fixed" in sys.argv


class Squash(torch.autograd.Function):
    @staticmethod
    def forward(ctx, inputs):
        result = torch.tanh(inputs)  # GUILTY
        if FIXED:
            ctx.save_for_backward(result)
        else:
            ctx.result = result
        return result

    @staticmethod
    def backward(ctx, upstream):
        result = ctx.saved_tensors[0] if FIXED else ctx.result
        return upstream * (1 - result * result)


layer = torch.nn.Linear(32, 2048)
optimizer = torch.optim.SGD(layer.parameters(), lr=0.01)
for _step in range(90):
    optimizer.zero_grad()
    hidden = layer(torch.rand(128, 32))
    loss = Squash.apply(hidden).square().mean()
    loss.backward()
    optimizer.step()
    time.sleep(0.115)
