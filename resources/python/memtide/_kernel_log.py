"""Keeps a notebook's kernel recorded, so that the next kernel can say why this one died."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from memtide._commands import Error, options
from memtide._recorder import Recorder

_MOST_KEPT = 3


class KernelLog:
    """A kernel that shuts down removes its capture, so those that remain are of kernels that were killed."""

    def __init__(self) -> None:
        notebook = os.path.abspath(os.environ.get("JPY_SESSION_NAME", "."))
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.folder = cache / "memtide/kernels" / hashlib.sha256(os.fsencode(notebook)).hexdigest()[:16]
        self._recorder: Recorder | None = None
        self._is_wanted = False

    @property
    def path(self) -> Path | None:
        return self._recorder.path if self._recorder else None

    def start(self) -> None:
        self._is_wanted = True
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in self.of_dead_kernels()[_MOST_KEPT:]:
            _remove(old)
        name = str(self.folder).replace("%", "%%") + "/%t-%h-%p.memtide"
        self._recorder = Recorder(options(inject=True, output=name))

    def stop(self) -> None:
        self._is_wanted = False
        self._discard()

    def _discard(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder and recorder.is_running:
            with contextlib.suppress(Error):
                recorder.stop()
            _remove(recorder.path)

    def read_variables(self) -> float:
        return self._recorder.read_variables() if self._recorder else 0

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._discard()
        try:
            yield
        finally:
            if self._is_wanted and not self._recorder:
                with contextlib.suppress(Error, OSError):
                    self.start()

    @contextlib.contextmanager
    def listing(self, capture: Path) -> Iterator[None]:
        """A capture that lies elsewhere is found again too, if the kernel is killed meanwhile."""
        link = self.folder / f"link-{uuid.uuid4().hex}.memtide"
        if capture.parent != self.folder:
            link.symlink_to(capture)
        try:
            yield
        finally:
            link.unlink(missing_ok=True)

    def of_dead_kernels(self) -> list[Path]:
        """The newest comes first."""
        ended = [path for path in self.folder.glob("*.memtide") if path.exists() and not _is_being_recorded(path)]
        return sorted(ended, key=lambda path: path.stat().st_mtime, reverse=True)


def _is_being_recorded(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        # Where the file system has no locks, SQLite's log has to tell.
        return Path(f"{path}-journal").exists()
    return False


def _remove(capture: Path) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        Path(f"{capture}{suffix}").unlink(missing_ok=True)
