"""Loads the probe into this process, and keeps its hooks in each library that is loaded afterwards."""

from __future__ import annotations

import _imp
import contextlib
import ctypes
import functools
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from memtide._commands import PROBE, Error, prefix

# As wire::Invitation::Answer numbers them.
_DONE, _LATER, _HAS_RECORDER, _IS_EXACT, _NO_LINK = range(1, 6)
_PR_SET_PTRACER = 0x59616D61


class AlreadyRecorded(Error):
    """The probe serves one recorder at a time."""


class Probe:
    def __init__(self) -> None:
        # Two probes in one process would each count the other's blocks.
        loaded = re.search(rb"/.*/libmemtide-probe.*\.so$", Path("/proc/self/maps").read_bytes(), re.MULTILINE)
        path = os.fsdecode(loaded[0]) if loaded else str(prefix() / PROBE)
        try:
            # A PyDLL keeps the GIL during each call, so no other thread of Python's forks or imports meanwhile.
            library = ctypes.PyDLL(path)
            self.install_hooks: Callable[[], int] = library.memtide_probe_install_hooks
            self._join: Callable[[bytes], int] = library.memtide_probe_join
        except (AttributeError, OSError) as error:
            raise Error(f"the probe could not be loaded ({error})") from error

    def join(self, invitation: bytes) -> None:
        for _ in range(100):
            answer = self.install_hooks()
            answer = self._join(invitation) if answer == _DONE else answer
            if answer != _LATER:
                break
            time.sleep(0.01)
        if answer in (_HAS_RECORDER, _IS_EXACT):
            raise AlreadyRecorded("another memtide is recording this process, and has its stacks")
        if answer == _NO_LINK:
            raise Error("the probe could not connect: the process may be at its limit of descriptors or address space")
        if answer != _DONE:
            raise Error("the probe does not work in this process, or is of another version of memtide")

    @contextlib.contextmanager
    def following_libraries(self) -> Iterator[None]:
        with self._after(_imp, "create_dynamic"), self._after(ctypes.CDLL, "__init__"):
            yield

    @contextlib.contextmanager
    def _after(self, owner: object, name: str) -> Iterator[None]:
        load: Callable[..., object] = getattr(owner, name)

        @functools.wraps(load)
        def load_and_hook(*arguments: Any, **options: Any) -> object:
            loaded = load(*arguments, **options)
            self.install_hooks()
            return loaded

        setattr(owner, name, load_and_hook)
        try:
            yield
        finally:
            if getattr(owner, name) is load_and_hook:
                setattr(owner, name, load)


def allow_reading_by(pid: int) -> None:
    """Under Yama, lets that process and its descendants read this one's memory. 0 takes the permission back."""
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    # `memtide run` has this permission already, for all of its descendants, and there can be only one.
    if scope.exists() and scope.read_text().strip() == "1" and "MEMTIDE_SOCKET" not in os.environ:
        ctypes.CDLL(None).prctl(_PR_SET_PTRACER, *map(ctypes.c_ulong, (pid, 0, 0, 0)))
