"""Starts a recorder for this process, and talks to it. core/record/module_link.hpp has the protocol."""

from __future__ import annotations

import contextlib
import os
import socket
import threading
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import memtide
from memtide._commands import Error, run
from memtide._probe import Probe, allow_reading_by

# A recorder that has been stopped must not hold up the job for good.
_PATIENCE_S = 60
_running: weakref.WeakSet[Recorder] = weakref.WeakSet()


@dataclass(frozen=True)
class Estimate:
    bytes: int
    error: int


@dataclass(frozen=True)
class Span:
    """Of the blocks that were allocated between two moments. Its times are those of snapshots in the capture."""

    from_s: float
    to_s: float
    live: Estimate
    peak: Estimate


class Recorder:
    """Raises Error if it cannot start. If only the probe cannot, it records without stacks, and `obstacle` says why."""

    def __init__(self, options: Sequence[str]) -> None:
        self.obstacle: Error | None = None
        self._probe: Probe | None = None
        self._at_end = contextlib.ExitStack()
        self._lock = threading.Lock()
        self._owed = 0
        self._began_s = 0.0
        self._link, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self._close)
            with theirs:
                # The program leaves the recorder running by itself, with its standard output for standard error.
                words = ["attach", str(os.getpid()), f"--link={theirs.fileno()}", *options]
                run(*words, stdout=2, pass_fds=[theirs.fileno()], start_new_session=True)
            self._link.settimeout(_PATIENCE_S)
            pid, marks, path = self._receive()
            self.pid, self.path = int(pid), Path(path)
            self._load_probe(self._link.recv(1 << 16), marks)
            self._link.send(b"!", socket.MSG_NOSIGNAL)
            _running.add(self)
            on_failure.pop_all()

    def _load_probe(self, invitation: bytes, marks: str) -> None:
        try:
            probe = Probe()
            probe.join(invitation)
        except Error as error:
            self.obstacle = error
        else:
            self._probe = probe
            self._at_end.enter_context(probe.following_libraries())
        if not _running:
            allow_reading_by(self.pid)
            self._at_end.callback(allow_reading_by, 0)
        if self._probe or not memtide._SOCKET:
            self._at_end.callback(setattr, memtide, "_SOCKET", memtide._SOCKET)
            memtide._SOCKET = marks

    @property
    def is_running(self) -> bool:
        """False in a forked child, which is recorded but has no say."""
        return self in _running

    def begin_span(self, keeps_peak: bool) -> None:
        """It is paused at first."""
        if self._probe:
            # A library that native code has loaded has no hooks yet.
            self._probe.install_hooks()
        self._began_s = int(self._ask("begin-with-peak" if keeps_peak else "begin")[0]) / 1e6

    def pause_span(self, is_paused: bool) -> None:
        self._ask("pause" if is_paused else "resume")

    def measure_span(self) -> Span:
        time, live, live_error, peak, peak_error = map(int, self._ask("measure"))
        return Span(self._began_s, time / 1e6, Estimate(live, live_error), Estimate(peak, peak_error))

    def read_variables(self) -> float:
        """Returns the time at which that was done."""
        return int(self._ask("variables")[0]) / 1e6

    def stop(self) -> None:
        """Returns when the capture has been closed."""
        try:
            with contextlib.suppress(BrokenPipeError):
                self._link.send(b"stop", socket.MSG_NOSIGNAL)
            last = b""
            while message := self._receive_message():
                last = message
            self.path = Path(_fields_of(last)[0])
        finally:
            self._close()

    def _close(self) -> None:
        _running.discard(self)
        self._link.close()
        self._at_end.close()

    def _ask(self, request: str) -> list[str]:
        with self._lock:
            # A KeyboardInterrupt may have left an answer unread.
            while self._owed:
                self._receive()
                self._owed -= 1
            with contextlib.suppress(BrokenPipeError):
                self._link.send(request.encode(), socket.MSG_NOSIGNAL)
            self._owed = 1
            answer = self._receive()
            self._owed = 0
            if len(answer) != 5:
                raise Error("the recording was stopped from outside")
            return answer

    def _receive(self) -> list[str]:
        return _fields_of(self._receive_message())

    def _receive_message(self) -> bytes:
        try:
            return self._link.recv(1 << 16)
        except ConnectionResetError:
            # The recorder left without reading our last message. Its own is still there.
            return self._link.recv(1 << 16)
        except socket.timeout as error:
            raise Error("the recorder does not answer") from error


def _fields_of(message: bytes) -> list[str]:
    kind, *fields = os.fsdecode(message).split("\0")
    if kind == "error" or not fields:
        raise Error(fields[0] if fields else "the recorder was killed or crashed")
    return fields


@contextlib.contextmanager
def readable_by_children() -> Iterator[None]:
    allow_reading_by(os.getpid())
    try:
        yield
    finally:
        allow_reading_by(next((recorder.pid for recorder in _running), 0))


def _leave_to_parent() -> None:
    for recorder in list(_running):
        recorder._link.close()
    _running.clear()


os.register_at_fork(after_in_child=_leave_to_parent)
