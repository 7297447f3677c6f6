"""Record a part of a program, read captures, and tell memtide where a job has got to.

    with memtide.record("run.memtide") as recording:
        for epoch in range(epochs):
            memtide.mark(f"epoch {epoch}")
            for batch in loader:
                train(batch)
                memtide.step()
            with memtide.phase("validation"):
                validate()
    print(recording.capture.report().verdict)

`memtide run` makes this module importable. Outside a recording, mark, step and phase do nothing, and they need only
this file. They never block, keep no descriptor open, and raise nothing on account of the recorder.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import socket
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, SupportsInt

if TYPE_CHECKING:
    from memtide._commands import Error as Error
    from memtide.capture import Capture as Capture
    from memtide.capture import open as open
    from memtide.recording import Recording as Recording
    from memtide.recording import record as record

# `from memtide import *` must not hide the built-in open.
__all__ = ["mark", "phase", "step"]

# These are loaded at their first use, since most jobs only want to count steps.
_MODULES = {
    "Capture": "capture",
    "Error": "_commands",
    "Recording": "recording",
    "load_ipython_extension": "magics",
    "open": "capture",
    "record": "recording",
    "unload_ipython_extension": "magics",
}
_SOCKET = os.environ.get("MEMTIDE_MARKS")
_STEP_SPACING_NS = 1_000_000
_LONGEST_LABEL = 200


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'memtide' has no attribute {name!r}")
    return getattr(importlib.import_module(f"memtide.{_MODULES[name]}"), name)


class _Steps:
    unsent = 0
    last_sent = 0


def _send(kind: str, text: str) -> bool:
    message = f"{kind}{time.monotonic_ns()} {text}".encode(errors="replace")
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
            # Not MSG_DONTWAIT: under setdefaulttimeout() Python would wait all the same.
            link.setblocking(False)
            link.sendto(message, f"\0{_SOCKET}")
    except OSError:
        return False
    return True


def _send_label(kind: str, label: object) -> None:
    if _SOCKET:
        _send(kind, str(label)[:_LONGEST_LABEL])


def mark(label: str) -> None:
    """Put a mark on the timeline. Labels that differ only in their numbers, as epochs do, make one series."""
    _send_label("m", label)


def step(number: SupportsInt | None = None) -> None:
    """Count a step. Give its `number` if several processes take the same steps, or if only some are announced."""
    if not _SOCKET:
        return
    _Steps.unsent += 1
    now = time.monotonic_ns()
    if now - _Steps.last_sent < _STEP_SPACING_NS:
        return
    _Steps.last_sent = now
    count = _Steps.unsent
    text = f"{count}"
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        text += "" if number is None else f" {int(number)}"
    if _send("s", text):
        _Steps.unsent -= count


@contextlib.contextmanager
def phase(label: str) -> Iterator[None]:
    """Name a stretch of the job, so that a finding can say how much of the growth falls inside it."""
    _send_label("b", label)
    try:
        yield
    finally:
        _send_label("e", label)
