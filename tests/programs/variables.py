"""Jobs whose variables, keeping lines and peaks are known. The argument names one."""

import collections
import concurrent.futures
import json
import multiprocessing
import os
import sys
import time

MIB = 1 << 20


def steps(count=110):
    for step in range(count):
        yield step
        time.sleep(0.05)


def make():
    return b"x" * (500 << 10)  # MADE


def through_an_alias():
    kept = []
    add = kept.append
    for _ in steps():
        add(make())  # ALIAS


class Index:
    def __init__(self):
        self.pages = {}
        self.recent = collections.deque()

    def remember(self, key, page):
        self.pages[key] = page  # DICT

    def queue(self, page):
        self.recent.append(page)  # DEQUE


def in_a_dict():
    index = Index()
    for step in steps():
        index.remember(step, make())


def in_a_deque():
    index = Index()
    for _ in steps():
        index.queue(make())


def paced_work():
    time.sleep(0.05)
    return make()


def futures_that_fill():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        futures = [pool.submit(paced_work) for _ in range(110)]
        concurrent.futures.wait(futures)


def backlog_of_a_pool():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        for _ in pool.imap(bytearray, (time.sleep(0.04) or 500 << 10 for _ in range(150))):
            time.sleep(7)
            break


class Rows:
    def __init__(self):
        self.rows = [f"row {number} " * 8 for number in range(600_000)]


def read_rows(dataset):
    for step in steps(100):
        sum(len(row) for row in dataset.rows[step * 6000 : (step + 1) * 6000])


def workers(method):
    dataset = Rows()
    time.sleep(1)
    processes = [multiprocessing.get_context(method).Process(target=read_rows, args=(dataset,)) for _ in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()


def forked_workers():
    workers("fork")


def spawned_workers():
    workers("spawn")


def read_mapped_rows(scratch_size):
    import numpy as np

    rows = np.memmap("rows", mode="r")
    scratch = b"x" * scratch_size
    for _ in steps(100):
        rows[::4096].sum()
    return scratch


def unlike_workers_with_a_mapped_file():
    with open("rows", "wb") as file:
        for _ in range(150):
            file.write(b"x" * MIB)
    context = multiprocessing.get_context("spawn")
    processes = [context.Process(target=read_mapped_rows, args=(size * MIB,)) for size in (20, 140)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()


def held_beside_its_result(size=100 * MIB):
    raw = b"r" * size
    time.sleep(1.5)
    cleaned = raw.upper()  # LAST USE
    time.sleep(1.5)
    doubled = cleaned * 2  # DOUBLED
    time.sleep(2)
    print(len(doubled), len(cleaned))


def brief_copy(size):
    table = b"t" * (40 * MIB)
    time.sleep(1)
    scratch = b"s" * size
    time.sleep(2)
    del scratch
    time.sleep(6)
    print(len(table))


def small_copy():
    brief_copy(20 * MIB)


def large_copy():
    brief_copy(200 * MIB)


def untouched_request():
    request = bytes(1024 * MIB)
    time.sleep(1)
    del request
    used = b"u" * (150 * MIB)  # USED
    time.sleep(1.5)
    print(len(used))


def images():
    from PIL import Image

    kept = []
    for step in steps():
        kept.append(Image.new("RGB", (500, 250), (step, 1, 2)))  # IMAGES


def polars_frames():
    import polars

    kept = []
    for step in steps():
        kept.append(polars.select(values=polars.int_range(step, step + 125_000)))  # POLARS


def training():
    import torch

    model = torch.nn.Sequential(torch.nn.Embedding(8192, 1024), *[torch.nn.Tanh() for _ in range(8)])
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(6):
        loss = model(torch.arange(5000)).sum()
        time.sleep(0.6)
        loss.backward()
        optimizer.step()
    print(json.dumps(sum(parameter.numel() * 4 for parameter in model.parameters())))


def a_million_objects():
    records = [{"id": number + 1000, "name": f"record {number}"} for number in range(350_000)]
    sessions = {"sk-live-4f9a8b7c6d5e4f3a2b1c0d9e8f7a": Rows()}
    print(os.getpid(), flush=True)
    input()
    print(len(records), len(sessions))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
