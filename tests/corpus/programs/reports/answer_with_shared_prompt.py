"""The stored key-value cache of a system prompt is passed to every request, and each one extends it in place.
https://github.com/MemTensor/MemOS/issues/2301"""

import copy
import sys
import time

import torch
from transformers import LlamaConfig, LlamaForCausalLM

config = LlamaConfig(
    vocab_size=500,
    hidden_size=16,
    intermediate_size=32,
    num_hidden_layers=16,
    num_attention_heads=8,
    head_dim=256,
    max_position_embeddings=4096,
)
model = LlamaForCausalLM(config).eval()


@torch.inference_mode()
def answer(question, cache):
    output = model(question, past_key_values=cache, use_cache=True)  # GUILTY
    return int(output.logits[0, -1].argmax())


with torch.inference_mode():
    system_prompt = model(torch.randint(500, (1, 12)), use_cache=True).past_key_values
end = time.monotonic() + 11
while time.monotonic() < end:
    answer(torch.randint(500, (1, 12)), copy.deepcopy(system_prompt) if "--fixed" in sys.argv else system_prompt)
    time.sleep(0.25)
