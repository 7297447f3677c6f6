"""Healthy: a small BERT trains on batches from four length buckets, so its use of memory varies from step to step."""

import random
import time

import torch
from transformers import BertConfig, BertForMaskedLM

random.seed(3)
config = BertConfig(vocab_size=4000, hidden_size=64, num_hidden_layers=2, num_attention_heads=2, intermediate_size=128)
model = BertForMaskedLM(config)
optimizer = torch.optim.AdamW(model.parameters())
losses = []
end = time.monotonic() + 11
while time.monotonic() < end:
    tokens = torch.randint(4000, (4, random.choice([16, 32, 64, 96])))
    loss = model(tokens, labels=tokens).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
    time.sleep(0.13)
