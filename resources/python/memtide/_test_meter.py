"""Measures what the code of one test after another allocates."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable, Iterator

from memtide._commands import Error
from memtide._recorder import Recorder, Span


class Meter:
    """It raises nothing. After a failure it measures no more, and `failure` says why."""

    def __init__(self, start_recorder: Callable[[], Recorder]) -> None:
        self._start_recorder = start_recorder
        self.recorder: Recorder | None = None
        self.failure: Error | None = None
        self._is_in_test = False
        # Allocations count while there is no reason to pause.
        self._reasons_to_pause = 0

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self.failure = error

    def _working_recorder(self) -> Recorder | None:
        works = self._is_in_test and not self.failure and self.recorder and self.recorder.is_running
        return self.recorder if works else None

    def begin(self, keeps_peak: bool) -> None:
        """It is paused at first."""
        self._is_in_test, self._reasons_to_pause = True, 1
        with self._noting_failure():
            if not self.recorder and not self.failure:
                self.recorder = self._start_recorder()
                self.failure = self.recorder.obstacle
            if recorder := self._working_recorder():
                recorder.begin_span(keeps_peak)

    def pause(self) -> None:
        self._reasons_to_pause += 1
        self._tell_recorder_if(self._reasons_to_pause == 1)

    def resume(self) -> None:
        self._reasons_to_pause -= 1
        self._tell_recorder_if(self._reasons_to_pause == 0)

    def _tell_recorder_if(self, has_changed: bool) -> None:
        with self._noting_failure():
            if has_changed and (recorder := self._working_recorder()):
                recorder.pause_span(self._reasons_to_pause > 0)

    def end(self, least: int) -> Span | None:
        """Garbage is collected only if `least` bytes or more are left, since that can take longer than the test."""
        span = None
        with self._noting_failure():
            if recorder := self._working_recorder():
                span = recorder.measure_span()
                if span.live.bytes >= least:
                    gc.collect()
                    span = recorder.measure_span()
        self._is_in_test = False
        return None if self.failure else span
