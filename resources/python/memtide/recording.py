"""Records a part of the running program."""

from __future__ import annotations

import atexit
import contextlib
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from memtide._commands import Error, options
from memtide._recorder import Recorder
from memtide.capture import Capture

# Something that records when nothing else does, as the notebook extension, steps aside within its context.
_stand_ins: list[Callable[[], contextlib.AbstractContextManager[None]]] = []


class Recording:
    """It runs from record() until stop(), the end of its `with` block, or the end of the program."""

    def __init__(self, words: Sequence[str]) -> None:
        with contextlib.ExitStack() as at_end:
            for step_aside in _stand_ins:
                at_end.enter_context(step_aside())
            self._recorder = Recorder(words)
            self._at_end = at_end.pop_all()
        self._stopping = threading.RLock()
        atexit.register(self.stop)
        try:
            if self._recorder.obstacle:
                warnings.warn(f"memtide records no stacks: {self._recorder.obstacle}", RuntimeWarning, stacklevel=3)
        except RuntimeWarning:
            # Under -W error the caller never gets this object.
            self.stop()
            raise

    @property
    def path(self) -> Path:
        return self._recorder.path

    @property
    def capture(self) -> Capture:
        """It can be read while it is being recorded, up to about a second ago."""
        return Capture(self.path)

    def stop(self) -> None:
        """Reads the variables once more and closes the capture. A failure of the recorder is only a warning."""
        if not self._recorder.is_running:
            return
        atexit.unregister(self.stop)
        with self._stopping, self._at_end:
            if not self._recorder.is_running:
                return
            try:
                try:
                    self._recorder.read_variables()
                finally:
                    self._recorder.stop()
            except Error as error:
                warnings.warn(f"memtide's capture is cut short: {error}", RuntimeWarning, stacklevel=2)

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def record(
    path: str | os.PathLike[str] | None = None,
    *,
    force: bool = False,
    own: Sequence[str] = (),
    source: bool = True,
    keep_secrets: bool = False,
    warn_at: str | None = None,
    on_warning: str | None = None,
    metrics: str | os.PathLike[str] | None = None,
) -> Recording:
    """Starts to record this process and its children, with stacks. The options are those of `memtide run`.

    Raises Error if the recording cannot start, as when `path` exists and `force` is not set.
    """
    words = options(
        inject=True,
        output=path,
        force=force,
        no_source=not source,
        keep_secrets=keep_secrets,
        warn_at=warn_at,
        on_warning=on_warning,
        metrics=metrics,
    )
    packages = [own] if isinstance(own, str) else own
    return Recording([*words, *(f"--own={package}" for package in packages)])
