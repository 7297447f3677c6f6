"""Keeps memory in the named way: holders.py NAME [LIBRARY]."""

import array
import asyncio
import collections
import ctypes
import functools
import gc
import io
import multiprocessing
import os
import queue
import random
import sys
import threading
import time
import types

try:
    from memtide import step as announce
except ImportError:
    announce = int

STEPS = int(os.environ.get("STEPS", "110"))
REGISTRY = {}


def steps():
    for step in range(STEPS):
        yield step
        announce(step)
        time.sleep(0.05)


def block(kibibytes=100):
    return b"x" * (kibibytes << 10)  # BLOCK


class Trainer:
    instances = []  # noqa: RUF012

    def __init__(self):
        self.name = "one"
        self.history = {"train": 0, "val": []}
        self.by_user = {user: [] for user in range(200)}


class Slotted:
    __slots__ = ("name", "recent")

    def __init__(self):
        self.recent = collections.deque()


def make_remember():
    seen = set()

    def remember(item):
        seen.add(item)

    return remember


@functools.cache
def load(number):
    return block()


def collect(item, into=[]):  # noqa: B006
    into.append(item)


def accumulate():
    rows = []
    while True:
        rows.append((yield))


def fail():
    batch = block()
    raise ValueError(len(batch))


def in_thread(done):
    backlog = []
    while not done.wait(0.05):
        backlog.append(block())


remember = make_remember()


async def keep_everywhere():
    trainer, slotted, accumulator = Trainer(), Slotted(), accumulate()
    jobs, simple, errors, joined = queue.Queue(), queue.SimpleQueue(), [], ()
    never = asyncio.Event()

    async def wait_with(payload):
        await never.wait()

    next(accumulator)
    for step in steps():
        REGISTRY[step] = block()
        trainer.history["val"].append(block())
        Trainer.instances.append(block())
        slotted.recent.append(block())
        remember(block() + str(step).encode())  # SET
        load(step)
        collect(block())
        accumulator.send(block())
        jobs.put(block())
        simple.put(block())
        joined += (block(),)
        for rows in trainer.by_user.values():
            rows.append(block(2))
        try:
            fail()
        except ValueError as error:
            errors.append(error)
        asyncio.ensure_future(wait_with(block()))  # noqa: RUF006
        await asyncio.sleep(0)


def every_root():
    done = threading.Event()
    thread = threading.Thread(target=in_thread, args=[done])
    thread.start()
    asyncio.run(keep_everywhere())
    done.set()
    thread.join()


class Record:
    def __init__(self, number):
        self.number, self.text = number, f"secret value {number:300}"  # RECORD


def records():
    scores, records = [], []
    for step in steps():
        scores.extend(number / 7 for number in range(100))
        records.extend(Record(1500 * step + number) for number in range(1500))


class State:
    def __init__(self, previous):
        self.previous, self.seen = previous, block(500)


def chain():
    state = None
    for _ in steps():
        state = State(state)


def wrappers():
    def wrap(inner, captured):
        return lambda: (inner(), captured)

    callback = int
    for _ in steps():
        callback = wrap(callback, block(500))


def stream():
    log = io.BytesIO()
    for _ in steps():
        log.write(block(500))


def numbers():
    values = array.array("d")
    for _ in steps():
        values.frombytes(block(500))


def lists_in_dicts():
    seen = {name: {user: [] for user in range(10)} for name in "abcde"}
    for _ in steps():
        for by_user in seen.values():
            for rows in by_user.values():
                rows.append(block(10))


def among_metrics():
    metrics = types.SimpleNamespace(**{f"metric{number}": [] for number in range(60)})
    history = {**{f"score{number}": [] for number in range(30)}, "outputs": []}
    for step in steps():
        for name, values in [*vars(metrics).items(), *history.items()]:
            values.append(block(500) if name == "outputs" else step / 3)


def preallocated():
    slots = [None] * 5000
    for step in steps():
        slots[step] = block(500)


def results_of(step):
    return [block(500) if number == step % 4 else None for number in range(4)]


def list_with_gaps():
    results = []
    for step in steps():
        results.extend(results_of(step))


def deque_with_gaps():
    results = collections.deque()
    for step in steps():
        results.extend(results_of(step))


def dict_with_gaps():
    results = {}
    for step in steps():
        results.update(enumerate(results_of(step), 4 * step))


def ordered_set():
    results = {}
    for step in steps():
        results[block(500) + b"%d" % step] = None


def filled_after_loading():
    cache, dataset = dict.fromkeys(range(5000)), []
    for _ in steps():
        dataset.append(block(500))
    for step in steps():
        cache[step] = block(500)


def lists_by_epoch():
    epochs = []
    for step in steps():
        if step % 22 == 0:
            epochs.append([])
        epochs[-1].append(block(500))


def many_inboxes():
    users, choices = {number: types.SimpleNamespace(inbox=[]) for number in range(3000)}, random.Random(1)
    for _ in steps():
        for user in choices.sample(range(3000), 50):
            users[user].inbox.append(block(10))


def forgotten_malloc():
    malloc, handles = ctypes.CDLL(None).malloc, []
    malloc.restype = ctypes.c_void_p
    for _ in steps():
        ctypes.memset(malloc(300 << 10), 1, 300 << 10)
        handles.append({"status": ctypes.c_int(0)})


def in_a_library():
    import logging

    for _ in steps():
        logging.getLogger("app").addHandler(logging.StreamHandler(io.BytesIO(block(500))))


def worker_while_joining():
    worker = multiprocessing.get_context("fork").Process(target=thread_while_joining)
    worker.start()
    worker.join()


def thread_while_joining():
    thread = threading.Thread(target=records)
    thread.start()
    thread.join()


def after_the_last_line():
    def register():
        for step in steps():
            REGISTRY[step] = block(500)

    threading.Thread(target=register).start()


def native():
    library, scores = ctypes.CDLL(sys.argv[2]), []
    for step in steps():
        library.lose_blocks(200, ctypes.c_size_t(2040), False)
        scores.extend(step / number for number in range(1, 20))


def handles():
    import zlib

    streams = []
    for _ in steps():
        streams.extend(zlib.compressobj() for _ in range(3))
        for stream in streams[-3:]:
            stream.compress(os.urandom(100_000))


class Node:
    def __init__(self, parent=None):
        self.parent = parent
        self.child = Node(self) if parent is None else block(600)


def cycles_while_off():
    gc.disable()
    for _ in steps():
        Node()


def cycles_until_collected():
    for step in steps():
        nodes = [Node() for _ in range(6)]
        # They live long enough to grow old.
        gc.collect(1)
        del nodes
        if step % 20 == 19:
            gc.collect()


def cycles_of_exceptions():
    def attempt():
        try:
            fail()
        except ValueError as error:
            last = error
        return str(last)

    gc.disable()
    for _ in steps():
        for _ in range(6):
            attempt()


def cycles_while_busy():
    """The newest objects in the collector's list are gone before they can be read, and the oldest are no garbage."""
    gc.disable()
    REGISTRY["oldest"] = [[number] for number in range(5000)]
    for _ in steps():
        Job()
        end = time.monotonic() + 0.05
        while time.monotonic() < end:
            [[[number]] for number in range(300)]


class Job:
    def __init__(self):
        self.data, self.when_done = block(600), self.finish

    def finish(self):
        pass


def young_cycles():
    """Too few objects for the collector to come by itself."""
    gc.collect()
    for _ in steps():
        Job()


class Loop:
    def __init__(self, data=None):
        self.itself, self.data = self, data


def tiny_cycles():
    gc.disable()
    for _ in steps():
        for _ in range(6000):
            Loop()


def cycles_with_little_data():
    gc.disable()
    for _ in steps():
        for _ in range(200):
            Loop(block(3))


def cycles_behind_a_batch():
    """From some point on the newest objects are all alive."""
    gc.disable()
    for step in steps():
        Job()
        REGISTRY["batch"] = [[number] for number in range(5000 if step > STEPS * 0.6 else 0)]


def cycles_kept_natively():
    gc.disable()
    for _ in steps():
        for _ in range(200):
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(Loop(block(3))))


def cycles_until_a_slow_end():
    """The interpreter's last collection takes long enough to be looked at."""

    class Lingering(Loop):
        def __del__(self):
            time.sleep(1.5)

    young_cycles()
    Lingering()


def flat():
    table = [str(number) for number in range(100_000)]
    print("ready", flush=True)
    for _ in steps():
        table[0] = block()


async def serve():
    replies = []
    for _ in range(STEPS):
        replies.append(block(500))
        await asyncio.sleep(0.05)


def mostly_suspended():
    asyncio.run(serve())


def on_orders():
    """A line makes it grow by 10 items, but "rest" suspends the function that holds them until the next."""

    def work():
        by_user, joined = {user: [] for user in range(40)}, ()
        while order := sys.stdin.readline():
            if order == "rest\n":
                yield
            for user in by_user:
                by_user[user].extend(range(10))
            joined += tuple(range(10))
            print("done", flush=True)

    worker = work()
    print("ready", flush=True)
    for _ in worker:
        print("done", flush=True)
        sys.stdin.readline()


def churning():
    """Builds and drops deep structures as fast as it can, so that reads are torn."""
    kept, end = [], time.monotonic() + STEPS / 20
    for step in iter(lambda: time.monotonic() < end and len(kept) + 1, False):
        passing = {str(number): [Node(number), {number}, (number,) * 5] for number in range(20)}
        passing = collections.deque(passing.items())
        kept.append(block(2) if step < 30_000 else None)


globals()[sys.argv[1]]()
