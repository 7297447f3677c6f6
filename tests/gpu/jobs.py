"""Jobs on a GPU whose memory is known. Each takes at most 1 GiB, and ends by printing what PyTorch says of it."""

import ctypes
import json
import os
import sys
import time
from pathlib import Path

import torch
from torch import nn

MIB = 1 << 20
IS_CURED = "--fixed" in sys.argv


def block(mebibytes, device="cuda"):
    return torch.empty(mebibytes * MIB, dtype=torch.uint8, device=device)


def steps(count, pause=0.06):
    for step in range(count):
        yield step
        print("step", step, flush=True)
        time.sleep(pause)


def allow_one_gibibyte():
    torch.cuda.set_per_process_memory_fraction(1024 * MIB / torch.cuda.mem_get_info()[1])


def finish():
    """Exits at once, so that the capture ends on the state that is printed."""
    free = [each["total_size"] for each in torch.cuda.memory_snapshot() if each["allocated_size"] == 0]
    peaks = [torch.cuda.max_memory_allocated(index) for index in range(torch.cuda.device_count())]
    sizes = {"allocated": torch.cuda.memory_allocated(), "reserved": torch.cuda.memory_reserved(), "cached": sum(free)}
    time.sleep(1)
    print(json.dumps({"peaks": peaks, **sizes}), flush=True)
    os._exit(0)


def train(rows_in, count=70):
    model = nn.Sequential(*(nn.Sequential(nn.Linear(1024, 1024), nn.Tanh()) for _ in range(8))).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), foreach=False)
    for step in steps(count):
        loss = model(torch.empty(rows_in(step), 1024, device="cuda")).sum()  # FORWARD
        optimizer.zero_grad(set_to_none=False)
        loss.backward()  # BACKWARD
        optimizer.step()
    finish()


def training():
    train(lambda step: 512 + 256 * (step * 7 % 11))


def too_large_a_batch():
    allow_one_gibibyte()
    train(lambda step: 512 if step < 20 else 32768)


def with_profilers():
    torch.cuda.memory._record_memory_history(stacks="python")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
        kept = block(64)  # PROFILED
    assert max(event.device_memory_usage for event in profile.events()) == kept.numel()
    assert kept.numel() in [event["size"] for event in torch.cuda.memory._snapshot()["device_traces"][0]]
    finish()


def emptied_cache():
    kept = block(32)
    block(256)
    time.sleep(0.5)
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() == kept.numel()
    finish()


def plain_blocks():
    kept = [block(32) for _ in range(3)]  # PLAIN
    del kept[0]
    time.sleep(1)
    os._exit(0)


def two_devices():
    kept = [block(32, "cuda:0"), block(96, "cuda:1")]
    assert len(kept) == torch.cuda.device_count()
    finish()


def kept_outputs():
    model = nn.Linear(512, 2048).cuda()
    outputs = []
    with torch.no_grad():
        for _ in steps(100):
            scores = model(torch.empty(256, 512, device="cuda"))  # MADE
            outputs.append(len(scores) if IS_CURED else scores)  # KEPT
    finish()


def summed_loss(pause=0.06):
    allow_one_gibibyte()
    model = nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 8)).cuda()
    total = 0
    for _ in steps(200, pause):
        total = total + model(torch.empty(1024, 512, device="cuda")).mean()  # SUMMED


def summed_loss_at_once():
    summed_loss(0)


def pinned_segments():
    allow_one_gibibyte()
    large, small = [], []
    for _ in range(9):
        block(96)
        small.append(torch.empty(2 * MIB, dtype=torch.uint8, device="cuda"))  # PINS
        large.append(block(94))
    large.clear()
    block(300)


def other_library():
    block(1)
    runtime = next(word for word in Path("/proc/self/maps").read_text().split() if "libcudart.so" in word)
    size = ctypes.c_size_t(torch.cuda.mem_get_info()[0] - 200 * MIB)
    assert ctypes.CDLL(runtime).cudaMalloc(ctypes.byref(ctypes.c_void_p()), size) == 0
    one_request()


def one_request():
    block(1)
    time.sleep(2)
    block(600)


def batch_size_finder():
    allow_one_gibibyte()
    for size in (4096, 2048, 512):
        try:
            block(size)
        except torch.cuda.OutOfMemoryError:
            continue
    for _ in steps(70):
        block(512)
    finish()


def pinned_host_memory():
    batches = []
    for _ in steps(80):
        batches.append(torch.empty(MIB, dtype=torch.uint8).pin_memory())  # PINNED


def waits_then_keeps():
    weights = block(128)
    print("ready", flush=True)
    outputs = []
    for _ in sys.stdin:
        outputs.append(torch.empty(4 * MIB, dtype=torch.uint8, device="cuda"))  # LATER
        print(weights.numel() + 4 * MIB * len(outputs), flush=True)


globals()[sys.argv[1]]()
