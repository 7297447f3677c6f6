"""Loops of every usual form, each of which keeps 1 MB in a pass. The argument names the one to run."""

import asyncio
import itertools
import multiprocessing
import os
import sys
import time

PASSES = int(os.environ.get("PASSES", "100"))
kept = []


def work(pause=0.05):
    kept.append(b"x" * 1_000_000)
    time.sleep(pause)


def over_a_range():
    for _ in range(1000, 1000 + 7 * PASSES, 7):
        work()


def over_a_list():
    for _ in ["item"] * PASSES:
        work()


def over_a_dict():
    for _ in dict.fromkeys(range(PASSES)).items():
        work()


def over_a_set():
    for _ in set(range(PASSES)):
        work()


def enumerated():
    with open(os.devnull) as first, open(os.devnull):
        for number, _ in enumerate(iter(first.read, None), 1):
            work()
            if number == PASSES:
                break


def zipped():
    for _ in zip(itertools.cycle("ab"), map(str, itertools.islice(itertools.cycle("ab"), PASSES))):
        work()


def counted():
    for number in itertools.count(50):
        work()
        if number == 50 + PASSES:
            break


def items():
    for number in range(PASSES):
        yield str(number)


def over_a_generator():
    for _ in items():
        work()


def while_counting():
    samples = odd = done = 0
    while done < PASSES:
        samples += 32
        if done % 2:
            odd += 1
        work()
        done += 1


class Server:
    def __init__(self):
        self.served = 0

    def serve(self):
        while self.served < PASSES:
            work()
            self.served += 1


def while_counting_in_an_attribute():
    Server().serve()


def in_a_coroutine():
    async def main():
        for _ in range(PASSES):
            work(0)
            await asyncio.sleep(0.05)

    asyncio.run(main())


def with_quick_inner_loops():
    for _ in range(PASSES):
        for _ in range(5):
            kept.append(b"x" * 200_000)
            time.sleep(0.01)


def while_counting_nothing():
    samples = 0
    while samples < 32 * PASSES:
        samples += 32
        work()


def load():
    time.sleep(0.6)


def train(batches):
    for _ in range(batches):
        time.sleep(0.05)


def validate(batches):
    for _ in range(batches):
        work(0.1)


def epochs():
    load()
    for _epoch in range(6):
        train(14)
        validate(10)


def once_an_epoch():
    for _epoch in range(12):
        for _batch in range(12):
            time.sleep(0.05)
        kept.append(b"x" * 4_000_000)


def pool_task(_):
    kept.append([0] * 5_000_000)
    time.sleep(2)


def pools():
    kept.append(b"x" * 200_000_000)
    time.sleep(1.5)
    for _ in range(2):
        with multiprocessing.get_context(sys.argv[2]).Pool(2) as pool:
            pool.map(pool_task, range(2))
    time.sleep(0.5)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
