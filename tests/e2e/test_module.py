"""The Python module: recording a part of a program, and reading captures."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from faults import only_cause, roughly
from support import (
    ENVIRONMENTS,
    FIXTURES,
    MEMTIDE,
    MIB,
    MODULE,
    PYTHON,
    SOURCES,
    about,
    environment,
    marked,
    memtide,
    place,
    run_with_module,
    started,
    wait_until,
)


def run_script(script, *arguments, python=PYTHON, **options):
    return run_with_module(python, "-c", f"import memtide, os, sys, time\n{script}", *arguments, **options)


def test_a_recorded_part_has_its_leak_with_line_and_variable(capture):
    assert run_with_module(PYTHON, SOURCES / "recorded_part.py", capture.path, 120).stdout == "growing\n"
    report = capture.report()
    leak = only_cause(report, "leak")
    assert place(leak["site"]) == marked("recorded_part.py", "MADE")
    assert place(leak["holder"]["kept_at"]) == marked("recorded_part.py", "KEPT")
    assert leak["holder"]["path"] == "recorded_part:pages"
    assert leak["bytes_per_step"] == roughly(6000 * 210)
    assert report["complete"]
    assert report["peak_bytes"] < 300 * MIB, "what comes after the block is not recorded"


def test_a_brief_part_has_its_small_objects_and_its_variables(capture, python):
    run_with_module(python, SOURCES / "recorded_part.py", capture.path, 8)
    site = capture.report("--at", "end")["sites"][0]
    assert (place(site), site["holder"]["path"]) == (marked("recorded_part.py", "MADE"), "recorded_part:pages")
    assert site["bytes"] == about(8 * 6000 * 190)


def test_a_library_that_is_loaded_inside_has_hooks_at_once(capture):
    script = """
assert "_bz2" not in sys.modules
with memtide.record(sys.argv[1]):
    import _bz2
    kept = [_bz2.BZ2Compressor() for _ in range(5)]
"""
    run_script(script, capture.path)
    site = capture.report("--from", 0, "--sort", "allocated")["sites"][0]
    assert (site["line"], site["allocated_bytes"]) == (6, roughly(5 * 7_500_000))


def test_the_job_is_left_as_it_was(capture):
    script = """
import _imp, ctypes
def state():
    children = open(f"/proc/self/task/{os.getpid()}/children").read()
    return children, os.listdir("/proc/self/task"), dict(os.environ)
def loaders():
    return _imp.create_dynamic, ctypes.CDLL.__init__, len(os.listdir("/proc/self/fd"))
before = state(), loaders()
for _ in range(3):
    with memtide.record(sys.argv[1], force=True):
        assert state() == before[0]
    assert (state(), loaders()) == before
"""
    assert run_script(script, capture.path).stderr == ""


def test_children_are_recorded_and_a_forked_one_does_not_end_the_recording(capture):
    script = """
import subprocess
with memtide.record(sys.argv[1]):
    if os.fork() == 0:
        forked = b"x" * (20 << 20)
        sys.exit()
    os.wait()
    subprocess.run([sys.executable, "-c", sys.argv[2]], check=True)
    last = b"x" * (40 << 20)
"""
    spawned = """import time
while "memtide-ring" not in open("/proc/self/maps").read(): time.sleep(0.01)
time.sleep(0.3); spawned = b"x" * (30 << 20)"""
    run_script(script, capture.path, spawned)
    sites = capture.sites("--from", 0, "--to", capture.report()["duration_s"], "--sort", "allocated")
    assert [sites["<string>", line]["allocated_bytes"] // MIB for line in (6, 3, 10)] == [20, 30, 40]


def test_an_exception_passes_and_a_recording_that_is_never_stopped_is_closed(capture):
    result = run_script("memtide.record(sys.argv[1]); kept = b'x' * (20 << 20); 1 / 0", capture.path, expect=1)
    assert result.stderr.endswith("ZeroDivisionError: division by zero\n")
    assert capture.report()["complete"]
    assert capture.sites()["<string>", 2]["bytes"] // MIB == 20


def test_a_kill_leaves_a_whole_capture_with_its_signal(capture):
    script = "import memtide, sys; memtide.record(sys.argv[1]); kept = b'x' * (20 << 20); print(flush=True); input()"
    with started(PYTHON, "-c", script, capture.path, env=environment(PYTHONPATH=MODULE)) as job:
        job.stdout.readline()
        os.kill(job.pid, signal.SIGKILL)
        wait_until(lambda: capture.report()["complete"])
    assert capture.report()["exit"]["signal"] == signal.SIGKILL
    assert capture.sites()["<string>", 1]["bytes"] // MIB == 20


def test_a_recorder_that_is_killed_is_only_a_warning(capture):
    script = """
with memtide.record(sys.argv[1]) as recording:
    os.kill(recording._recorder.pid, 9)
print("went on")
"""
    result = run_script(script, capture.path)
    assert (result.stdout, "the recorder was killed" in result.stderr) == ("went on\n", True)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("record('taken.memtide')", "taken.memtide exists"),
        ("record('missing/run.memtide')", "No such file"),
        ("record('run.memtide', warn_at='soon')", "'soon' is not a size"),
        ("record('', force=True)", "--output takes text"),
        ("record('run.memtide', on_warning=print)", "--on-warning takes text"),
        ("open('taken.memtide')", "taken.memtide is not"),
    ],
)
@pytest.mark.parametrize("children", ["SIG_DFL", "SIG_IGN"])
def test_bad_input_raises_an_error_that_names_the_cause(tmp_path, call, reason, children):
    (tmp_path / "taken.memtide").write_text("precious")
    script = f"import signal; signal.signal(signal.SIGCHLD, signal.{children})\n"
    result = run_script(f"{script}try: memtide.{call}\nexcept memtide.Error as error: print(error)", cwd=tmp_path)
    assert reason in result.stdout
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"taken.memtide": "precious"}


def test_under_run_the_outer_recording_keeps_the_stacks(capture, tmp_path):
    result = capture.run(PYTHON, SOURCES / "recorded_part.py", tmp_path / "inner.memtide", 20)
    assert "another memtide is recording this process" in result.stderr
    assert marked("recorded_part.py", "MADE") in capture.sites()
    assert json.loads(memtide("report", tmp_path / "inner.memtide", "--json").stdout)["complete"]


def test_the_module_as_a_command_passes_on_the_usual_signals(capture):
    job = ["grep", "SigIgn", "/proc/self/status"]
    result = run_with_module(PYTHON, "-m", "memtide", "run", "-o", capture.path, "--", *job)
    assert result.stdout == subprocess.check_output(job, text=True)
    assert run_with_module(PYTHON, "-m", "memtide", "report", "missing", expect=2).stderr.startswith("memtide: ")


def test_a_copy_of_the_first_file_still_counts_steps_and_hides_no_built_in(capture, tmp_path):
    shutil.copy(MODULE / "memtide" / "__init__.py", tmp_path / "memtide.py")
    capture.run(PYTHON, "-c", "from memtide import *; mark(open.__module__)", cwd=tmp_path)
    assert [mark["label"] for mark in capture.report()["marks"]] == [open.__module__]


@pytest.mark.skipif(not ENVIRONMENTS, reason="needs pandas from .ci/environments")
def test_a_capture_reads_as_objects_and_as_data_frames(tmp_path):
    path = shutil.copy(FIXTURES[-1], tmp_path / "-odd name.memtide")
    script = """
import json, pickle
capture = memtide.open("-odd name.memtide")
report = pickle.loads(pickle.dumps(capture.report()))
timeline, sites, variables = capture.timeline(), capture.sites(at="peak"), capture.variables()
print(json.dumps([report.findings[0].site.line, report.findings[0].holder.path, report.ledger.files.bytes,
                  int(timeline.footprint_max_bytes.max()), bool(timeline.index.is_monotonic_increasing),
                  int(sites.bytes.iloc[0]), int(sites.line.iloc[0]), list(variables.path)]))
"""
    found = json.loads(run_script(script, python=Path(ENVIRONMENTS, "notebook/bin/python"), cwd=tmp_path).stdout)
    report = json.loads(subprocess.check_output([MEMTIDE, "report", path, "--json"]))
    finding, peak = report["findings"][0], report["peak"]
    assert found[:3] == [finding["site"]["line"], finding["holder"]["path"], report["ledger"]["files"]["bytes"]]
    assert found[3:5] == [report["peak_bytes"], True]
    assert found[5:] == [
        peak["sites"][0]["bytes"],
        peak["sites"][0]["line"],
        [each["path"] for each in peak["variables"]],
    ]
