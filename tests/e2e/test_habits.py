"""Do no harm: programs whose habits have broken other profilers behave as they do without memtide."""

import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from faults import ALLOCATORS
from injection import injected, notebook
from support import (
    AS_NOBODY,
    ENVIRONMENTS,
    MEMTIDE,
    MIB,
    ONLY_AS_ROOT,
    PRELOADS,
    PROGRAMS,
    PYTHON,
    SOURCES,
    Capture,
    environment,
    marked,
    started,
    wait_until,
)

HABITS = PROGRAMS / "habits"
KEPT = marked("habits.c", "KEPT")
BOTH_MODES = pytest.mark.parametrize("flags", [(), ("--exact",)], ids=["sampled", "exact"])
THREADED = ["loader", "dlopen_storm", "thread_exit", "spawn", "openmp"]


def assert_as_without(capture, *command, flags=(), **options):
    bare = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300, **options)
    recorded = capture.run(*command, flags=flags, **options)
    assert "unharmed\n" in bare.stdout
    assert recorded.stdout == bare.stdout
    assert [
        line for line in recorded.stderr.splitlines() if not line.startswith("memtide: ")
    ] == bare.stderr.splitlines()


def assert_holds(capture, site, mebibytes):
    assert round(capture.sites()[site]["bytes"] / MIB) == mebibytes


@BOTH_MODES
@pytest.mark.parametrize(
    "habit", [*THREADED, "results", "no_signals", "last_flush", "daemon", "small_stacks", "recursion"]
)
def test_a_native_habit(capture, habit, flags):
    assert_as_without(capture, HABITS, habit, flags=flags)
    assert_holds(capture, KEPT, 40)
    if habit == "last_flush":
        assert_holds(capture, marked("habits.c", "AFTER DESTRUCTORS"), 30)
    if habit == "openmp":
        assert capture.sites()[marked("habits.c", "IN OPENMP")]["blocks"] >= 30


@PRELOADS
@pytest.mark.parametrize("allocator", ALLOCATORS)
@pytest.mark.parametrize("habit", [*THREADED, "daemon"])
def test_a_native_habit_under_another_allocator(capture, habit, allocator):
    assert_as_without(capture, HABITS, habit, env=environment(LD_PRELOAD=ALLOCATORS[allocator]))
    assert capture.sites()[KEPT]["bytes"] >= 40 * MIB


@BOTH_MODES
def test_the_probe_never_calls_the_jobs_allocator(capture, flags):
    """It is the user's own LD_PRELOAD too, and prints how often it was called."""
    preload = f'LD_PRELOAD="$LD_PRELOAD {PROGRAMS}/libstrict_allocator.so" exec "$0" recursion'
    assert_as_without(capture, "sh", "-c", preload, HABITS, flags=flags)
    assert_holds(capture, KEPT, 40)


def test_the_users_preload_stays_and_comes_after_the_probe(capture):
    env = environment(LD_PRELOAD=PROGRAMS / "libnative_calls.so", ASAN_OPTIONS="verify_asan_link_order=0")
    script = "import ctypes; ctypes.CDLL(None).keep(ctypes.c_size_t(40 << 20)); print('unharmed')"
    assert_as_without(capture, PYTHON, "-c", script, env=env)
    assert_holds(capture, marked("native_calls.c", "NATIVE"), 40)


def test_a_job_that_overwrites_its_ring_harms_neither_itself_nor_the_recorder(capture):
    for seed in range(12):
        assert capture.run(HABITS, "scribble", seed).stdout == "unharmed\n"
        assert capture.report()["complete"]


def test_forked_children_draw_their_own_samples(capture):
    script = (
        "import os\nfor _ in range(8):\n"
        "  os.wait() if os.fork() else ([bytes(999) for _ in range(20_000)], os._exit(0))"
    )
    capture.run(PYTHON, "-c", script)
    totals = capture.query("SELECT max(total) FROM track_changes WHERE track = 0 AND image > 1 GROUP BY image")
    assert len(totals) == 8
    assert len(set(totals)) > 2


@pytest.mark.parametrize(
    ("limit", "has_stacks"),
    [("-f 0", False), ("-n 4", False), ("-v 55000", None), ("-v 200000", True), ("-s 64", True)],
)
def test_limits_cost_at_most_the_stacks(capture, limit, has_stacks):
    """Under the lower of the two limits on address space, the job fits only if the ring makes way."""
    command = ["sh", "-c", f'ulimit {limit}; exec "$0" none', HABITS]
    assert_as_without(capture, *command)
    assert has_stacks is None or (KEPT in capture.sites()) == has_stacks


def test_memtide_inside_memtide(capture, tmp_path):
    inner = Capture(tmp_path / "inner.memtide")
    assert capture.run(MEMTIDE, "run", "-o", inner.path, HABITS, "spawn").stdout == "unharmed\n"
    assert_holds(inner, KEPT, 40)
    assert capture.report()["complete"]


@ONLY_AS_ROOT
def test_a_user_without_privileges(public_memtide):
    folder = public_memtide.parent.parent
    capture = Capture(folder / "run.memtide")
    with started(public_memtide, "run", "-o", capture.path, shutil.copy(HABITS, folder), "spawn", **AS_NOBODY) as job:
        assert job.communicate()[0] == "unharmed\n"
    assert_holds(capture, KEPT, 40)
    assert capture.notices() == []


def test_ctrl_z_suspends_the_job_and_fg_resumes_it(capture):
    pid, terminal = pty.fork()
    if pid == 0:
        for number in (signal.SIGINT, signal.SIGTSTP):
            signal.signal(number, signal.SIG_DFL)
        os.execvp("bash", ["bash", "--norc", "-i"])

    def type_and_await(keys, expected):
        os.write(terminal, keys.encode())
        seen = ""
        while expected not in seen:
            seen += os.read(terminal, 1000).decode()

    job = "sh -c 'echo $((6 * 7)); read -r line; echo \"<$line>\"; exit 3'"
    type_and_await(f"unset HISTFILE; {MEMTIDE} run -o {capture.path} -- {job}\n", "42\r\n")
    # The job can be this far before the supervisor has told the recorder of it.
    capture.wait_for_more()
    type_and_await("\x1a", "Stopped")
    capture.wait_for_more()
    type_and_await("fg; exit $?\n", "exit 3")
    type_and_await("on\n", "<on>")
    wait_until(lambda: capture.report()["complete"])
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 3
    os.close(terminal)


def assert_python_unharmed(capture, python, habit):
    assert_as_without(capture, python, SOURCES / "habits.py", habit, PROGRAMS / "libnative_calls.so")
    assert_holds(capture, marked("habits.py", "KEPT"), 40)


@pytest.mark.parametrize("habit", ["greenlets", "monkey_patched", "covered", "profiled", "holding_the_gil", "children"])
def test_a_python_habit(capture, habit):
    assert_python_unharmed(capture, PYTHON, habit)


@pytest.mark.parametrize("habit", ["event_loop", "traced", "deep", "daemons", "subinterpreters"])
def test_a_python_habit_that_depends_on_the_version(capture, python, habit):
    assert_python_unharmed(capture, python, habit)


@pytest.mark.skipif(not ENVIRONMENTS, reason="needs .ci/environments")
def test_a_free_threaded_build_gets_native_stacks_and_a_notice(capture):
    python = Path(ENVIRONMENTS) / "free-threaded" / "bin" / "python3"
    assert_as_without(capture, python, SOURCES / "habits.py", "event_loop")
    assert "builds with a GIL" in capture.notices()[0]
    with notebook(python) as job, injected(capture, job.pid):
        assert job.run("import zlib; kept = [zlib.compressobj() for _ in range(100)]") == "done"
    assert any("builds with a GIL" in notice for notice in capture.notices())
    assert capture.sites()
