"""The jobs that the benchmarks record: jobs.py NAME [NUMBER...]."""

import os
import sys
import threading
import time
from pathlib import Path

MIB = 1 << 20


def ticks(seconds, pause):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield
        time.sleep(pause)


def fill(mebibytes):
    return [b"x" * (MIB // 16) for _ in range(16 * mebibytes)]


def resident(mebibytes):
    """Prints its RSS with that much in small blocks, and enough churn to have gone round the probe's ring."""
    kept = [b"x" * 1000 for _ in range(1000 * mebibytes)]
    for _ in range(200_000):
        bytes(256 << 10)
    print(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"), len(kept))


def last_moment():
    """Leaves at once, so that all the time after it is memtide's."""
    import torch

    model = torch.nn.TransformerEncoderLayer(128, 4, 256)
    for _ in range(20):
        model(torch.randn(16, 32, 128)).sum().backward()
    print(time.monotonic(), flush=True)
    os._exit(0)


def loader(seconds, workers, mebibytes):
    """Training from a DataLoader, each of whose processes holds that much."""
    import torch

    class Images(torch.utils.data.IterableDataset):
        def __iter__(self):
            self.kept = fill(mebibytes)
            while True:
                yield torch.randn(3, 32, 32)

    model = torch.nn.Sequential(torch.nn.Conv2d(3, 16, 3), torch.nn.ReLU(), torch.nn.Conv2d(16, 3, 3))
    optimizer = torch.optim.Adam(model.parameters())
    batches = iter(torch.utils.data.DataLoader(Images(), batch_size=32, num_workers=workers))
    kept = fill(mebibytes)
    for _ in ticks(seconds, 0.03):
        optimizer.zero_grad()
        model(next(batches)).mean().backward()
        optimizer.step()
    return kept


def many_objects(seconds):
    """Ten million live objects, and a leak beside them."""
    table = {number: (str(number), [number / 2]) for number in range(2_000_000)}
    leaked = []
    for _ in ticks(seconds, 0.05):
        leaked.append({"page": b"x" * 20_000})
    return table


def churn(seconds):
    for _ in ticks(seconds, 0.1):
        len([bytes(2000) for _ in range(200)])


def workers(seconds, count):
    for _ in range(count):
        if os.fork() == 0:
            churn(seconds)
            os._exit(0)
    for _ in range(count):
        os.wait()


def threads(seconds, count):
    for _ in range(count):
        threading.Thread(target=churn, args=[seconds]).start()


def large(seconds, mebibytes):
    kept = fill(mebibytes)
    churn(seconds)
    return kept


def gpu_events(keeps_history):
    """Prints the median microseconds of an allocation or a release, and a training step's milliseconds and events."""
    import statistics

    import torch

    def median_time(work, count):
        times = []
        for _ in range(count):
            began = time.perf_counter()
            work()
            times.append(time.perf_counter() - began)
        return statistics.median(times)

    def step():
        optimizer.zero_grad()
        model(torch.empty(32, 4, 128, device="cuda")).sum().backward()
        optimizer.step()

    def events():
        return sum(torch.cuda.memory_stats()[f"allocation.all.{kind}"] for kind in ("allocated", "freed"))

    # The fused kernels of attention need a real GPU.
    torch.backends.cuda.enable_mem_efficient_sdp(False)
    if keeps_history:
        torch.cuda.memory._record_memory_history(max_entries=100_000)
    model = torch.nn.Sequential(*(torch.nn.TransformerEncoderLayer(128, 4, 512) for _ in range(12))).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    median_time(step, 100)
    before = events()
    step_time = median_time(step, 100)
    per_step = (events() - before) / 100
    print(1e6 * median_time(lambda: torch.empty(1000, device="cuda"), 20_000) / 2, 1e3 * step_time, per_step)


globals()[sys.argv[1]](*map(int, sys.argv[2:]))
