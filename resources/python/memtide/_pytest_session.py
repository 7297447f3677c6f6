"""Measures each test of a pytest session, in the process that runs it."""

from __future__ import annotations

import inspect
import shutil
import tempfile
import warnings
from collections.abc import Generator, Iterator
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

from memtide._commands import Error, options
from memtide._probe import AlreadyRecorded
from memtide._recorder import Recorder, Span
from memtide._sizes import format_size, parse_size
from memtide._test_listing import LEAST_LISTED, by_function, list_leavers
from memtide._test_memory import Blame
from memtide._test_meter import Meter
from memtide.capture import Capture

# A test allocates far less than a job, so it is sampled eight times as closely.
_INTERVAL = "32KiB"
# A limit counts as exceeded only by this many standard errors, so that sampling makes no test flaky.
_MARGIN = 3
_STRICT_XPASS = "[XPASS(strict)] "


def _limits_of(item: pytest.Item) -> dict[str, int]:
    """The test's own marker overrides that of its class or module, and None lifts a limit."""
    sizes: dict[str, object] = {}
    for marker in item.iter_markers("memtide"):
        if marker.args or not marker.kwargs or not set(marker.kwargs) <= {"max_peak", "max_left"}:
            raise ValueError('the marker takes max_peak, max_left or both, as in memtide(max_peak="200MiB")')
        sizes = {**marker.kwargs, **sizes}
    return {name: parse_size(size) for name, size in sizes.items() if size is not None}


def _fail(report: Any, text: str, may_be_expected: bool) -> None:
    """The report is of a call that raised nothing."""
    if str(report.longrepr).startswith(_STRICT_XPASS):
        report.wasxfail = str(report.longrepr).removeprefix(_STRICT_XPASS)
    if not may_be_expected:
        vars(report).pop("wasxfail", None)
    report.outcome, report.longrepr = "skipped" if hasattr(report, "wasxfail") else "failed", text


class MeasuredSession:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._lists = bool(config.getoption("memtide"))
        self._most_listed = max(0, config.getoption("memtide_top"))
        self._meter = Meter(self._start_recorder)
        self._scratch: str | None = None
        self._spans: dict[str, Span] = {}
        self._wider_fixtures: set[tuple[str, str]] = set()
        self._in_teardown: set[object] = set()
        # Of the test that is running. The list is None unless that has a marker.
        self._has_raised = False
        self._held_back: list[Any] | None = None
        # What the summary shows. Under xdist each worker sends its own.
        self._results: list[dict[str, Any]] = []

    def _start_recorder(self) -> Recorder:
        output = self._config.getoption("memtide_output")
        if not output:
            self._scratch = tempfile.mkdtemp(prefix="memtide-")
        path = self._config.invocation_params.dir / (output or f"{self._scratch}/pytest.memtide")
        if worker := getattr(self._config, "workerinput", {}).get("workerid"):
            path = path.with_stem(f"{path.stem}-{worker}")
        return Recorder(options(output=path, force=True, interval=_INTERVAL, warn_at="never"))

    def _blame(self, recorder: Recorder) -> Blame:
        return Blame(Capture(recorder.path), self._config.invocation_params.dir, self._wider_fixtures)

    # As the innermost wrapper of each phase, this leaves out what pytest keeps, such as the captured output.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        self._meter.resume()
        yield
        self._meter.pause()

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        if fixturedef.scope == "function":
            yield
            return
        if code := getattr(inspect.unwrap(fixturedef.func), "__code__", None):
            self._wider_fixtures.add((code.co_filename, code.co_name))
        self._meter.pause()
        yield
        self._meter.resume()
        # The last finalizer to be added is the first to run.
        fixturedef.addfinalizer(lambda: self._begin_teardown(fixturedef))

    def _begin_teardown(self, fixturedef: object) -> None:
        self._in_teardown.add(fixturedef)
        self._meter.pause()

    def pytest_fixture_post_finalizer(self, fixturedef: object) -> None:
        if fixturedef in self._in_teardown:
            self._in_teardown.remove(fixturedef)
            self._meter.resume()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        report = (yield).get_result()
        # pytest keeps the frames of an exception, with all their variables.
        self._has_raised = self._has_raised or call.excinfo is not None
        if self._held_back is None:
            return
        # -x has to know of a failure before the teardown.
        if self._held_back or (call.when == "call" and call.excinfo is None):
            self._held_back.append(report)
        else:
            item.ihook.pytest_runtest_logreport(report=report)

    @pytest.hookimpl(hookwrapper=True, specname="pytest_runtest_protocol")
    def pytest_runtest_protocol_around(self, item: pytest.Item) -> Iterator[None]:
        is_marked = item.get_closest_marker("memtide") is not None
        self._has_raised = False
        if is_marked or self._lists or self._config.getoption("memtide_output"):
            self._meter.begin(keeps_peak=is_marked)
        yield
        self._end(item, LEAST_LISTED)

    def _end(self, item: pytest.Item, least: int) -> Span | None:
        span = self._meter.end(least)
        if span and span.live.bytes >= LEAST_LISTED and not self._has_raised:
            self._spans[item.nodeid] = span
        return span

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
        """What a test leaves is known only after its teardown, so the report of a pass is held back until then."""
        if not item.get_closest_marker("memtide"):
            return None
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        reports = self._held_back = []
        try:
            runtestprotocol(item, log=False, nextitem=nextitem)
        finally:
            self._held_back = None
        if reports and not self._has_raised:
            self._check(item, reports[0])
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def _check(self, item: pytest.Item, report: Any) -> None:
        try:
            limits = _limits_of(item)
            span = self._end(item, min(limits.get("max_left", LEAST_LISTED), LEAST_LISTED))
            if not span or not self._meter.recorder:
                raise self._meter.failure or Error("the test ran in another process")
            if complaints := self._complaints(self._meter.recorder, span, limits):
                _fail(report, "\n".join(complaints), may_be_expected=True)
        except AlreadyRecorded as error:
            # Not through warnings.warn, which -W error would turn into a failure of the session.
            text = f"memtide's limits were not checked: {error}"
            warning = warnings.WarningMessage(pytest.PytestWarning(text), pytest.PytestWarning, str(item.path), 0)
            facts = {"warning_message": warning, "when": "runtest", "nodeid": item.nodeid, "location": None}
            item.ihook.pytest_warning_recorded.call_historic(kwargs=facts)
        except (Error, OSError, ValueError) as error:
            _fail(report, f"memtide could not check the test's limits: {error}", may_be_expected=False)

    def _complaints(self, recorder: Recorder, span: Span, limits: dict[str, int]) -> list[str]:
        blame = self._blame(recorder)
        checks = [
            ("max_peak", span.peak, "The test held {} at its peak", blame.for_peak),
            ("max_left", span.live, "The test left {} behind", blame.for_leaving),
        ]
        lines: list[str] = []
        for name, size, sentence, name_sites in checks:
            if name in limits and size.bytes - _MARGIN * size.error > limits[name]:
                if not lines:
                    blame.capture.wait_for(recorder.read_variables())
                lines.append(f"{sentence.format(format_size(size.bytes))}, and {name} is {format_size(limits[name])}.")
                lines += [f"  {line}" for line in name_sites(span)]
        return lines

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        failure, recorder = self._meter.failure, self._meter.recorder
        leavers = [(span.live.bytes, test, list[str]()) for test, span in self._spans.items() if self._lists]
        result: dict[str, Any] = {"tests": leavers, "failure": failure and str(failure), "capture": None}
        try:
            if recorder and recorder.is_running:
                try:
                    if leavers:
                        recorder.read_variables()
                finally:
                    recorder.stop()
                result["capture"] = None if self._scratch else str(recorder.path)
                for (_, test, lines), *_ in by_function(leavers)[: self._most_listed]:
                    lines.extend(self._blame(recorder).for_leaving(self._spans[test]))
        except (Error, OSError) as error:
            result["failure"] = str(error)
        finally:
            if self._scratch:
                shutil.rmtree(self._scratch, ignore_errors=True)
        self._results.append(result)
        getattr(self._config, "workeroutput", {})["memtide"] = result

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        lost = {"tests": [], "failure": f"worker {node.gateway.id} died", "capture": None}
        self._results.append(getattr(node, "workeroutput", {}).get("memtide", lost))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        failures = sorted({each["failure"] for each in self._results if each["failure"]})
        leavers = [leaver for each in self._results for leaver in each["tests"]]
        lines = [f"Not all tests were measured: {failure}." for failure in failures]
        if self._lists and (leavers or not failures):
            lines += list_leavers(leavers, self._most_listed)
        lines += [f"See more with: memtide open {each['capture']}" for each in self._results if each["capture"]]
        if lines:
            terminalreporter.write_sep("=", "memtide")
        for line in lines:
            terminalreporter.write_line(line)
