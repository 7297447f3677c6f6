"""`attach --inject` leaves the job as it was, whatever that is doing and whatever happens to memtide."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest
from faults import ALLOCATORS
from injection import assert_ends_unharmed, attached, has_probe, injected, job_of, notebook, read_until, status
from support import (
    AS_NOBODY,
    MIB,
    ONLY_AS_ROOT,
    PROGRAMS,
    PYTHON,
    WITH_NAMESPACES,
    Capture,
    children_of,
    environment,
    marked,
    wait_until,
)

BUSY = PROGRAMS / "busy"
RESTART_SYSCALL = "219"
WAITS = "read poll select nanosleep epoll semaphore recv sigsuspend sigwaitinfo"


def sleeping_call(pid):
    return Path(f"/proc/{pid}/syscall").read_text().split()[0]


@pytest.mark.parametrize("call", WAITS.split())
def test_a_wait_goes_on_as_if_nothing_had_happened(capture, call):
    with job_of(PROGRAMS / "waits", call) as job:
        wait_until(lambda: status(job.pid, "State") == "S")
        with injected(capture, job.pid):
            wait_until(lambda: (status(job.pid, "TracerPid"), status(job.pid, "State")) == ("0", "S"))
            # That is how the kernel sleeps for only what is left of a timeout.
            assert (sleeping_call(job.pid) == RESTART_SYSCALL) == (call in ("poll", "nanosleep", "semaphore"))
            job.send_signal(signal.SIGUSR1)
            assert job.stdout.readline() == "unharmed\n"
    assert round(capture.sites()[marked("waits.c", "KEPT")]["bytes"] / MIB) == 40


@pytest.mark.parametrize("call", ["timed_epoll", "timed_recv"])
def test_a_wait_whose_timeout_would_begin_anew_is_not_interrupted(capture, call):
    with job_of(PROGRAMS / "waits", call) as job:
        wait_until(lambda: status(job.pid, "State") == "S")
        sleeps = status(job.pid, "voluntary_ctxt_switches")
        with attached(capture, job.pid) as recorder:
            assert "an interruption would restart" in recorder.said
            capture.wait_for_more()
            assert (status(job.pid, "voluntary_ctxt_switches"), has_probe(job.pid)) == (sleeps, False)
            job.send_signal(signal.SIGUSR1)
            assert job.stdout.readline() == "unharmed\n"


def test_a_loop_of_timed_waits_is_injected_between_two(capture):
    script = "import select\nwaits = select.epoll(); print('ready', flush=True)\nwhile True: waits.poll(0.3)"
    with job_of(PYTHON, "-c", script) as job, attached(capture, job.pid):
        wait_until(lambda: capture.value("SELECT max(probed) FROM v_processes"))


@pytest.mark.parametrize(
    ("habit", "allocator"),
    [
        *[(habit, "glibc") for habit in ("errors", "malloc", "malloc_threads", "dlopen", "fork", "no_main_thread")],
        *[("malloc_threads", allocator) for allocator in ALLOCATORS],
    ],
)
def test_a_busy_job_is_unharmed(capture, habit, allocator):
    for _ in range(int(os.environ.get("INJECTED_JOBS", "2"))):
        with job_of(BUSY, habit, env=environment(LD_PRELOAD=ALLOCATORS.get(allocator, ""))) as job:
            for _ in range(2):
                with attached(capture, job.pid):
                    wait_until(lambda: capture.value("SELECT max(probed) FROM v_processes"))
            assert_ends_unharmed(job)
    if habit.startswith("malloc"):
        assert marked("busy.c", "CHURN") in capture.sites("--sort", "allocated", "--from", "0")


@contextlib.contextmanager
def stalled_in_dlopen(capture, *command):
    with (
        job_of(*command, env=environment(LD_PRELOAD=PROGRAMS / "libstalling_calloc.so")) as job,
        attached(capture, job.pid, until="recording") as recorder,
    ):
        assert job.stdout.readline() == "stalled\n"
        yield job, recorder


@pytest.mark.parametrize("fate", ["killed", "out of time"])
def test_a_thread_that_is_let_go_in_the_middle_finds_its_way_back(capture, fate):
    with stalled_in_dlopen(capture, BUSY, "registers") as (job, recorder):
        if fate == "killed":
            os.kill(children_of(recorder.pid)["memtide-inject"], signal.SIGKILL)
            read_until(recorder.stderr, "injector was killed")
        wait_until(lambda: status(job.pid, "TracerPid") == "0")
        job.stdin.write("\n")
        wait_until(lambda: capture.value("SELECT max(probed) FROM v_processes") or fate == "killed")
        wait_until(lambda: int(status(job.pid, "SigBlk"), 16) == 0)
        assert_ends_unharmed(job)


def test_a_wait_that_is_let_go_in_the_middle_is_made_again(capture):
    with stalled_in_dlopen(capture, PROGRAMS / "waits", "nanosleep") as (job, recorder):
        os.kill(children_of(recorder.pid)["memtide-inject"], signal.SIGKILL)
        job.stdin.write("\n")
        wait_until(lambda: sleeping_call(job.pid) == "230")
        job.send_signal(signal.SIGUSR1)
        assert job.stdout.readline() == "unharmed\n"


def test_a_signal_during_the_call_interrupts_the_wait_afterwards(capture):
    with stalled_in_dlopen(capture, PROGRAMS / "waits", "poll") as (job, _):
        job.send_signal(signal.SIGUSR1)
        job.stdin.write("\n")
        assert job.stdout.readline() == "unharmed\n"


def test_a_job_that_is_stopped_during_the_call_stays_stopped(capture):
    with stalled_in_dlopen(capture, BUSY, "errors") as (job, _):
        job.send_signal(signal.SIGSTOP)
        job.stdin.write("\n")
        wait_until(lambda: (status(job.pid, "TracerPid"), status(job.pid, "State")) == ("0", "T"))
        job.send_signal(signal.SIGCONT)
        assert_ends_unharmed(job)


def test_a_job_that_is_killed_during_the_call_can_be_reaped(capture):
    with stalled_in_dlopen(capture, BUSY, "idle") as (job, recorder):
        job.kill()
        assert (job.wait(60), recorder.wait(60)) == (-signal.SIGKILL, 0)


def test_a_suspended_recorder_holds_no_thread(capture):
    with stalled_in_dlopen(capture, BUSY, "errors") as (job, recorder):
        os.killpg(recorder.pid, signal.SIGSTOP)
        job.stdin.write("\n")
        assert_ends_unharmed(job)
        os.killpg(recorder.pid, signal.SIGCONT)


def assert_only_read(capture, pid, reason, **options):
    with attached(capture, pid, **options) as recorder:
        assert reason in recorder.said
        assert "the probe is in 0 of" in recorder.said
        wait_until(lambda: capture.value("SELECT count(*) FROM v_process_samples WHERE rss > 0"))
    assert not has_probe(pid)
    assert any(reason in notice for notice in capture.notices())


@pytest.mark.parametrize("habit", ["handler", "coroutine", "vfork", "write"])
def test_a_job_without_a_safe_point_is_only_read(capture, habit):
    with job_of(BUSY, habit) as job:
        assert_only_read(capture, job.pid, "can be loaded safely")
        for pid in children_of(job.pid).values():
            os.kill(pid, signal.SIGTERM)
        assert_ends_unharmed(job)


def test_a_filter_that_would_kill_is_an_obstacle(capture):
    with job_of(BUSY, "seccomp") as job:
        assert_only_read(capture, job.pid, "seccomp filter")
        assert_ends_unharmed(job)


def test_a_static_program_is_an_obstacle(capture):
    with job_of(PROGRAMS / "cpp_leak_static", "wait") as job:
        assert_only_read(capture, job.pid, "statically linked")


def test_a_debugger_is_an_obstacle(capture):
    with notebook() as job:
        job.run("import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0)")
        assert_only_read(capture, job.pid, f"process {os.getpid()} was tracing it")
        assert job.run("answer = 42") == "42"


def test_a_job_at_its_limit_of_descriptors_is_an_obstacle(capture):
    with notebook() as job:
        job.run("import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))")
        assert_only_read(capture, job.pid, "Too many open files")
        assert job.run("answer = 42") == "42"


@WITH_NAMESPACES
def test_other_namespaces_are_obstacles_only_if_they_hide_something(capture):
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', PROGRAMS.parent.parent / "lib"]
    for prefix, reason in [(hide, "another mount namespace"), (["unshare", "--net"], "another network namespace")]:
        with notebook(prefix=prefix) as job:
            assert_only_read(capture, job.pid, reason)
    with notebook(prefix=["unshare", "--mount", "--pid", "--fork"]) as job, injected(capture, job.pid):
        job.run("kept = b'x' * (30 << 20)")
    assert ("cell-1", 1) in capture.sites()


@ONLY_AS_ROOT
def test_a_user_can_inject_into_their_own_job_and_no_other(public_memtide):
    capture = Capture(public_memtide.parent.parent / "run.memtide")
    program = shutil.copy(PROGRAMS / "waits", public_memtide.parent)
    with job_of(program, "read") as job:
        assert_only_read(capture, job.pid, "belongs to another user", program=public_memtide, **AS_NOBODY)
    for recorder in (AS_NOBODY, {}):
        with job_of(program, "read", **AS_NOBODY) as job:
            with injected(capture, job.pid, program=public_memtide, **recorder):
                job.communicate("\n")
            assert marked("waits.c", "KEPT") in capture.sites()


def test_a_libc_that_has_been_upgraded_since_is_no_obstacle(capture, tmp_path):
    libc = shutil.copy("/usr/lib/x86_64-linux-gnu/libc.so.6", tmp_path)
    with job_of(BUSY, "idle", env=environment(LD_LIBRARY_PATH=tmp_path)) as job:
        os.unlink(libc)
        shutil.copy("/usr/lib/x86_64-linux-gnu/libm.so.6", libc)
        with injected(capture, job.pid):
            assert_ends_unharmed(job)
