"""What the window asks of the command line: `control`, `ps` and `run --keep-output`."""

import json
import time

import pytest
from support import MEMTIDE, MIB, PYTHON, memtide, started, wait_until

WAITS = (PYTHON, "-uc", "print('ready'); input(); print('still here'); raise SystemExit(7)")


def test_marks_and_snapshots_come_on_request(capture):
    with capture.running(*WAITS) as job:
        job.stdout.readline()
        assert memtide("control", capture.path, "mark", "half", "way").returncode == 0
        assert memtide("control", capture.path, "snapshot").returncode == 0
        wait_until(lambda: capture.value("SELECT count(*) FROM v_marks") == 2)
        job.communicate("\n")
    (_, kind, label), (asked, second_kind, _) = capture.query("SELECT time_s, kind, label FROM v_marks ORDER BY 1")
    assert (kind, label, second_kind) == ("mark", "half way", "snapshot")
    assert capture.value("SELECT count(*) FROM v_snapshots WHERE time_s = ?", asked) == 1
    late = memtide("control", capture.path, "stop")
    assert (late.returncode, "not being recorded" in late.stderr) == (2, True)


@pytest.mark.parametrize("flags", [(), ("--keep-output",), ("--exact",)], ids=str)
def test_a_job_outlives_its_recording_unchanged(capture, flags):
    with capture.running(*WAITS, flags=flags) as job:
        job.stdout.readline()
        assert memtide("control", capture.path, "stop").returncode == 0
        wait_until(lambda: capture.value("SELECT complete FROM v_run"))
        assert (job.communicate("\n")[0], job.returncode) == ("still here\n", 7)
    assert capture.report()["exit"]["code"] is None


@pytest.mark.parametrize(("order", "signal"), [("end-job", 15), ("kill-job", 9)])
def test_the_whole_tree_is_ended(capture, order, signal):
    with capture.running("sh", "-c", "sleep 600 & echo ready; wait") as job:
        job.stdout.readline()
        wait_until(lambda: capture.value("SELECT count(*) FROM v_processes WHERE name = 'sleep'"))
        assert memtide("control", capture.path, order).returncode == 0
        # This returns only when the child has closed the pipe too.
        job.communicate(timeout=60)
    assert (job.returncode, capture.report()["exit"]["signal"]) == (-signal, signal)


def test_ps_finds_a_script_and_an_attach_can_be_stopped(capture):
    with started(PYTHON, "-uc", "kept = b'x' * (50 << 20); print(); input()") as job:
        job.stdout.readline()
        (row,) = [row for row in json.loads(memtide("ps", "--json").stdout) if row["pid"] == job.pid]
        assert (row["kind"], row["readable"], row["rss_bytes"] > 50 * MIB) == ("python", True, True)
        with started(MEMTIDE, "attach", job.pid, "-o", capture.path) as recorder:
            wait_until(lambda: memtide("control", capture.path, "stop").returncode == 0)
            assert recorder.wait(60) == 0
        assert job.poll() is None
    assert capture.report()["complete"]


def test_output_is_kept_only_on_request_and_of_a_flood_its_end(capture):
    flood = "import sys\nfor n in range(100_000): print('line', n)\nprint('\\x1b[31mlast\\x1b[0m', 'x' * 9000)"
    capture.run(PYTHON, "-c", flood)
    assert capture.value("SELECT count(*) FROM v_output") == 0
    started_at = time.monotonic()
    result = capture.run(PYTHON, "-c", flood, flags=["--keep-output"])
    assert result.stdout.count("\n") == 100_001
    rows = capture.query("SELECT time_s, text FROM v_output ORDER BY line")
    assert 0 < len(rows) <= 20_000
    assert 0 < rows[-1][0] < time.monotonic() - started_at
    assert rows[-1][1].startswith("last xxx")
    assert len(rows[-1][1].encode()) <= 500
