"""A small transformer trained on the CPU: many short-lived tensors of middling size."""

import torch

torch.manual_seed(0)
torch.set_num_threads(1)
layer = torch.nn.TransformerEncoderLayer(128, 4, 256, dropout=0.0, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 2)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
for _ in range(150):
    batch = torch.randn(16, 32, 128)
    loss = (model(batch) - batch).pow(2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(round(loss.item(), 2))
