"""Which line a stack is blamed on when libraries are in it."""

import pytest
from faults import only_cause
from support import PYTHON, environment, memtide, place, wait_until

LIBRARY = """
import time
kept = []
def step():
    kept.append(b"x" * 500_000)
def fit(steps):
    for _ in range(steps):
        step()
        time.sleep(0.05)
"""


@pytest.fixture
def installed(tmp_path):
    """The environment of a job that can import `acme`."""
    folder = tmp_path / "site-packages"
    folder.mkdir()
    (folder / "acme.py").write_text(LIBRARY)
    (tmp_path / "job.py").write_text("import acme\nacme.fit(100)\n")
    return environment(PYTHONPATH=folder)


def test_a_package_is_in_the_call_path_and_can_be_made_the_users_afterwards(capture, tmp_path, installed):
    capture.run(PYTHON, tmp_path / "job.py", env=installed)
    leak = only_cause(capture.report(), "leak")
    assert place(leak["site"]) == ("job.py", 2)
    assert [frame["function"] for frame in leak["call_path"]] == ["<module>", "fit", "step"]
    assert "fit > step" in memtide("report", capture.path).stdout

    report = capture.report("--own", "acme")
    assert place(only_cause(report, "leak")["site"]) == place(report["sites"][0]) == ("acme.py", 5)
    assert "called 'acm'" in memtide("report", capture.path, "--own", "acm").stderr


def test_a_package_that_is_the_users_from_the_start_has_its_source(capture, tmp_path, installed):
    capture.run(PYTHON, tmp_path / "job.py", flags=["--own", "acme"], env=installed)
    leak = only_cause(capture.report(), "leak")
    assert (place(leak["site"]), leak["site"]["source"].strip()) == (("acme.py", 5), 'kept.append(b"x" * 500_000)')
    assert leak["holder"]["path"] == "acme:kept"
    assert capture.value("SELECT own_packages FROM v_run") == "acme"


def test_generated_code_and_the_start_of_an_event_loop_are_no_sites(capture, tmp_path):
    job = tmp_path / "job.py"
    job.write_text("""import asyncio, dataclasses, os
@dataclasses.dataclass
class Row:
    cells: bytes = dataclasses.field(default_factory=(b"x" * (1 << 20)).upper)
rows = [Row() for _ in range(30)]
async def main():
    event = asyncio.Event()
    tasks = [asyncio.create_task(event.wait()) for _ in range(150_000)]
    await asyncio.sleep(1)
    os._exit(0)
asyncio.run(main())
""")
    capture.run(PYTHON, job)
    moment = capture.value("SELECT time_s FROM v_snapshots WHERE reason = 'periodic' ORDER BY live DESC")
    sites = capture.sites("--at", moment)
    assert sites["job.py", 5]["bytes"] > 25 << 20
    assert sum(site["bytes"] for (file, _), site in sites.items() if file in ("locks.py", "base_events.py")) > 2 << 20
    assert sites.get(("job.py", 11), {"bytes": 0})["bytes"] < 3 << 20
    assert not [file for file, _ in sites if file.startswith("<")]


def test_a_live_run_that_has_shown_nothing_is_still_watching(capture):
    with capture.running("sh", "-c", "echo; read line") as run:
        run.stdout.readline()
        capture.wait_for_more()
        assert capture.report()["explanation"].startswith("Still watching.")
        wait_until(lambda: capture.report()["verdict"] == "stable")
        assert capture.report()["explanation"].startswith("Still watching.")
        run.communicate("\n")
    assert "watching" not in capture.report()["explanation"]
