"""Importing files, and making those that need a GPU or another tool."""

import datetime
import pickle

from support import MIB, Capture, memtide

START = datetime.datetime(2026, 3, 25, 21, 31, 44)


class Importer:
    def __init__(self, folder):
        self.folder = folder
        self.capture = Capture(folder / "imported.memtide")

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        if not isinstance(content, (bytes, str)):
            content = "".join(f"{line}\n" for line in content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def attempt(self, *words, **options):
        return memtide("import", *words, "-o", self.capture.path, "--force", **options)

    def __call__(self, *words, **options):
        result = self.attempt(*words, **options)
        assert result.returncode == 0, result.stderr
        return self.capture.report("--top", 100)

    def refusal(self, *words):
        result = self.attempt(*words)
        assert result.returncode == 2, result.stderr
        (line,) = result.stderr.splitlines()
        return line

    def curve(self, content, *flags):
        """Seconds and MiB."""
        self(self.write("input", content), *flags)
        rows = self.capture.query("SELECT time_s, footprint FROM v_tree_samples ORDER BY time_s")
        return [(round(time, 3), round(size / MIB, 3)) for time, size in rows]


def at(seconds):
    return START + datetime.timedelta(seconds=seconds)


def memory_log(sizes, every=10):
    """In MiB, among other lines."""
    for index, size in enumerate(sizes):
        yield f"[{at(index * every)}] INFO batch {index} done, loss 0.{index:03} in 412 ms"
        yield f"[{at(index * every)}] INFO worker memory: {size:.2f} (mb)"


class CudaAllocator:
    """Writes what PyTorch's _dump_snapshot() does. Each block gets a segment, which is kept when it is freed."""

    def __init__(self):
        self.time = 1_774_000_000_000_000
        self.events = []
        self.segments = []

    def note(self, action, **fields):
        self.time += 2000
        self.events.append({"action": action, "stream": 0, "time_us": self.time, "frames": [], **fields})

    def allocate(self, size, line):
        frames = [
            {"filename": "CUDACachingAllocator.cpp", "line": 0, "name": "c10::cuda::CUDACachingAllocator::malloc"},
            {"filename": "/venv/lib/python3.12/site-packages/torch/nn/linear.py", "line": 125, "name": "forward"},
            {"filename": "/job/train.py", "line": line, "name": "step"},
        ]
        blocks = (segment["blocks"][0] for segment in self.segments)
        block = next((each for each in blocks if each["state"] == "inactive" and each["size"] == size), None)
        if block is None:
            block = {"address": 0x7F0000000000 + (len(self.segments) << 30), "size": size}
            self.segments.append({"device": 0, "address": block["address"], "total_size": size, "blocks": [block]})
            self.note("segment_alloc", addr=block["address"], size=size)
        block.update(state="active_allocated", requested_size=size - 100, frames=frames)
        self.note("alloc", addr=block["address"], size=size - 100, frames=frames)
        return block

    def free(self, block):
        for action in ("free_requested", "free_completed"):
            self.note(action, addr=block["address"], size=block["requested_size"])
        block.update(state="inactive", frames=[])

    def dump(self, last=None, protocol=4):
        history = self.events if last is None else self.events[len(self.events) - last :]
        snapshot = {"segments": self.segments, "device_traces": [history, []], "allocator_settings": {"gc": 0.0}}
        return pickle.dumps(snapshot, protocol)
