"""Measures each test of a pytest session, in the process that runs it."""

from __future__ import annotations

import gc
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from memtide._commands import Error, options
from memtide._probe import AlreadyRecorded
from memtide._recorder import Recorder, Span
from memtide._sizes import format_size, parse_size
from memtide._test_memory import Imports, blame_for_leaving, blame_for_peak
from memtide.capture import Capture

# A test allocates far less than a job, so it is sampled eight times as closely.
_INTERVAL = "32KiB"
_LEAST_LISTED = 256 << 10
# A limit counts as exceeded only by this many standard errors, so that sampling makes no test flaky.
_MARGIN = 3
# What a test has left, its id, and lines of text on the cause. xdist can send only plain types.
_Leaver = tuple[int, str, list[str]]


def _limits_of(item: pytest.Item) -> dict[str, int]:
    """The test's own marker overrides that of its class or module."""
    limits: dict[str, int] = {}
    for marker in item.iter_markers("memtide"):
        if marker.args or not marker.kwargs or not set(marker.kwargs) <= {"max_peak", "max_left"}:
            raise ValueError('the marker takes max_peak, max_left or both, as in memtide(max_peak="200MiB")')
        limits = {name: parse_size(size) for name, size in marker.kwargs.items()} | limits
    return limits


class MeasuredSession:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._lists = bool(config.getoption("memtide"))
        self._recorder: Recorder | None = None
        self._failure: Error | None = None
        self._scratch: str | None = None
        self._spans: dict[str, Span] = {}
        # Of the test that is running.
        self._keeps_peak = False
        self._is_in_setup = False
        self._has_failed = False
        # What the summary shows. Under xdist each worker sends its own.
        self._results: list[dict[str, Any]] = []

    def _start_recorder(self) -> Recorder:
        output = self._config.getoption("memtide_output")
        if not output:
            self._scratch = tempfile.mkdtemp(prefix="memtide-")
        path = self._config.invocation_params.dir / (output or f"{self._scratch}/pytest.memtide")
        if worker := getattr(self._config, "workerinput", {}).get("workerid"):
            path = path.with_stem(f"{path.stem}-{worker}")
        return Recorder(options(output=path, interval=_INTERVAL, warn_at="never"))

    def _begin(self) -> None:
        try:
            if not self._failure:
                self._recorder = self._recorder or self._start_recorder()
                self._failure = self._recorder.obstacle
                self._recorder.begin_span(self._keeps_peak)
        except Error as error:
            self._failure = error

    def _measure(self, least: int) -> Span | None:
        try:
            if self._recorder and self._recorder.is_running and not self._failure:
                span = self._recorder.measure_span()
                # A collection can take longer than the test, so it is made only where it could matter.
                if span.live.bytes < least:
                    return span
                gc.collect()
                return self._recorder.measure_span()
        except Error as error:
            self._failure = error
        return None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        yield
        # Fixtures that outlive the test are set up first, and are not its own.
        if self._is_in_setup and fixturedef.scope != "function":
            self._begin()

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        self._is_in_setup = False
        # pytest keeps the frames of an exception, with all their variables.
        self._has_failed = self._has_failed or call.excinfo is not None

    @pytest.hookimpl(hookwrapper=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_around(self, item: pytest.Item) -> Iterator[None]:
        is_marked = item.get_closest_marker("memtide") is not None
        is_measured = is_marked or self._lists or self._config.getoption("memtide_output")
        self._keeps_peak = is_marked
        self._is_in_setup, self._has_failed = bool(is_measured), False
        if is_measured:
            self._begin()
        yield
        if self._lists and not is_marked:
            self._note(item, self._measure(_LEAST_LISTED))

    def _note(self, item: pytest.Item, span: Span | None) -> None:
        if span and span.live.bytes >= _LEAST_LISTED and not self._has_failed:
            self._spans[item.nodeid] = span

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """What a test leaves is known only after its teardown, so its reports are held back until then."""
        if not item.get_closest_marker("memtide"):
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = runtestprotocol(item, log=False, nextitem=nextitem)
        complaints = [] if self._has_failed else self._check(item)
        for report in reports:
            if complaints and report.when == "call" and report.passed:
                report.outcome, report.longrepr = "failed", "\n".join(complaints)
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _check(self, item: pytest.Item) -> list[str]:
        try:
            limits = _limits_of(item)
            span = self._measure(min(limits.get("max_left", _LEAST_LISTED), _LEAST_LISTED))
            self._note(item, span)
            if span and self._recorder:
                return _complaints(self._recorder, span, limits)
            raise self._failure or Error("the test ran in another process")
        except AlreadyRecorded as error:
            item.warn(pytest.PytestWarning(f"memtide's limits were not checked: {error}"))
            return []
        except (Error, ValueError) as error:
            return [f"memtide could not check the test's limits: {error}"]

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        result: dict[str, Any] = {"tests": [], "failure": self._failure and str(self._failure), "capture": None}
        try:
            if self._recorder and self._recorder.is_running:
                try:
                    if self._lists and self._spans:
                        self._recorder.read_variables()
                finally:
                    self._recorder.stop()
                result["capture"] = None if self._scratch else str(self._recorder.path)
                result["tests"] = self._explain(Capture(self._recorder.path)) if self._lists else []
        except Error as error:
            result["failure"] = str(error)
        finally:
            if self._scratch:
                shutil.rmtree(self._scratch, ignore_errors=True)
        self._results.append(result)
        getattr(self._config, "workeroutput", {})["memtide"] = result

    def _explain(self, capture: Capture) -> list[_Leaver]:
        imports = Imports(capture)
        sizes = [(span.live.bytes - imports.within(span), test) for test, span in self._spans.items()]
        leavers = [(size, test, list[str]()) for size, test in sizes if size >= _LEAST_LISTED]
        for (size, test, blame), *_ in _by_function(leavers)[: self._config.getoption("memtide_top")]:
            blame.extend(blame_for_leaving(capture, self._spans[test], size))
        return leavers

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        lost = {"tests": [], "failure": f"worker {node.gateway.id} died", "capture": None}
        self._results.append(getattr(node, "workeroutput", {}).get("memtide", lost))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lines = self._list_tests() if self._lists else []
        lines += [f"See more with: memtide open {each['capture']}" for each in self._results if each["capture"]]
        if lines:
            terminalreporter.write_sep("=", "memtide")
        for line in lines:
            terminalreporter.write_line(line)

    def _list_tests(self) -> list[str]:
        leavers = [leaver for each in self._results for leaver in each["tests"]]
        failures = sorted({each["failure"] for each in self._results if each["failure"]})
        lines = [f"Not all tests were measured: {failure}." for failure in failures]
        if not leavers:
            return lines or [f"No test left {format_size(_LEAST_LISTED)} or more behind."]
        lines.append(f"{len(leavers)} test{'s' if len(leavers) > 1 else ''} left {format_size(_sum(leavers))} behind:")
        most = max(0, self._config.getoption("memtide_top"))
        functions = _by_function(leavers)
        for cases in functions[:most]:
            test, blame = next(((test, blame) for _, test, blame in cases if blame), cases[0][1:])
            others = f" and {len(cases) - 1} more of its cases; in this one:" if len(cases) > 1 else ""
            lines += [f"{format_size(_sum(cases)):>10}  {test}{others}", *(f"{'':14}{line}" for line in blame)]
        if rest := [leaver for cases in functions[most:] for leaver in cases]:
            lines.append(f"{format_size(_sum(rest)):>10}  in {len(rest)} more")
        return lines


def _sum(leavers: list[_Leaver]) -> int:
    return sum(size for size, _, _ in leavers)


def _by_function(leavers: list[_Leaver]) -> list[list[_Leaver]]:
    """The cases of a parametrized test go together. The largest comes first, at both levels."""
    functions: dict[str, list[_Leaver]] = {}
    for leaver in sorted(leavers, reverse=True):
        path, _, name = leaver[1].partition("::")
        functions.setdefault(f"{path}::{name.partition('[')[0]}", []).append(leaver)
    return sorted(functions.values(), key=_sum, reverse=True)


def _complaints(recorder: Recorder, span: Span, limits: dict[str, int]) -> list[str]:
    checks = [
        ("max_peak", span.peak, "The test held {} at its peak", blame_for_peak),
        ("max_left", span.live, "The test left {} behind", blame_for_leaving),
    ]
    capture = Capture(recorder.path)
    imported: int | None = None
    lines = []
    for name, estimate, sentence, blame in checks:
        if name not in limits or estimate.bytes - _MARGIN * estimate.error <= limits[name]:
            continue
        if imported is None:
            capture.wait_for(recorder.read_variables())
            imported = Imports(capture).within(span)
        size = estimate.bytes - imported
        if size - _MARGIN * estimate.error > limits[name]:
            lines.append(f"{sentence.format(format_size(size))}, and {name} is {format_size(limits[name])}.")
            lines += [f"  {line}" for line in blame(capture, span, size)]
    return lines
