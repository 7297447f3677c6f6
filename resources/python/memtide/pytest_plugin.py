"""The pytest plugin: `--memtide`, and `@pytest.mark.memtide(max_peak=..., max_left=...)`.

pytest loads this wherever memtide is installed, so the recorder starts only when a test needs it.
"""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("memtide")
    group.addoption("--memtide", action="store_true", help="List the tests that left most memory behind")
    group.addoption("--memtide-top", type=int, default=10, metavar="N", help="How many to list (default: 10)")
    group.addoption("--memtide-output", metavar="FILE", help="Keep the capture there; xdist's workers add their names")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "memtide(max_peak=SIZE, max_left=SIZE): fail the test if it holds more memory at once, or leaves more behind",
    )
    # The file is replaced, so a slip of the hand must not name a test's.
    if not (config.getoption("memtide_output") or ".memtide").endswith(".memtide"):
        raise pytest.UsageError("the name after --memtide-output has to end in .memtide")
    if config.getoption("memtide") or config.getoption("memtide_output"):
        _start_measuring(config)


def pytest_collection_finish(session: pytest.Session) -> None:
    if any(item.get_closest_marker("memtide") for item in session.items):
        _start_measuring(session.config)


def _start_measuring(config: pytest.Config) -> None:
    from memtide._pytest_session import MeasuredSession

    if not config.pluginmanager.has_plugin("memtide-session"):
        config.pluginmanager.register(MeasuredSession(config), "memtide-session")
