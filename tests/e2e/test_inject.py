"""What `attach --inject` finds out."""

import os
import signal
import sysconfig
from pathlib import Path

import pytest
from faults import ALLOCATORS, assert_stable, at_once, checked, only_cause
from injection import attached, injected, job_of, notebook, read_until, status
from support import (
    MIB,
    PROGRAMS,
    PYTHON,
    Capture,
    about,
    children_of,
    environment,
    marked,
    memtide,
    place,
    wait_until,
)

PLUGIN = PROGRAMS / "plugins" / "libplugin.so"


def mebibytes(capture, *flags):
    return {key: round(site["bytes"] / MIB) for key, site in capture.sites(*flags).items()}


def test_an_idle_interpreter_gets_merged_stacks_and_its_old_memory_a_label(capture, python):
    with notebook(python) as job:
        job.run("old = [b'x' * (50 << 20), [str(number) * 20 for number in range(300_000)]]")
        with injected(capture, job.pid):
            capture.wait_for_more()
            job.run("large = b'x' * (30 << 20)")
            job.run("small = [b'%367d' % number for number in range(100_000)]")
            job.run("passing = b'x' * (20 << 20); del passing")
        assert job.run("answer = len(old[1])") == "300000"
    sites = capture.sites("--at", "end")
    assert round(sites["cell-2", 1]["bytes"] / MIB) == 30
    assert (sites["cell-3", 1]["bytes"], sites["cell-3", 1]["domain"]) == (about(40_000_000), "python")
    assert not {("cell-1", 1), ("cell-4", 1)} & set(sites)
    ledger = capture.query(
        "SELECT before_attach, allocator_free, unexplained FROM v_ledger_samples WHERE image IS NULL ORDER BY time_s"
    )
    for before, free, unexplained in (ledger[0], ledger[-1]):
        assert before > 85 * MIB
        assert free < 20 * MIB
        assert abs(unexplained) < 5 * MIB
    assert checked(capture.report("--at", "end"), at_survey=False)["ledger"]["before_attach"]["bytes"] > 85 * MIB
    (notice,) = capture.notices()
    assert "before attach" in notice


@pytest.mark.parametrize(
    ("prefix", "variables"),
    [
        ([], {"PYTHONDEVMODE": 1}),
        ([], {"PYTHONMALLOC": "malloc"}),
        ([], {"PYTHONTRACEMALLOC": 1}),
        (["/lib64/ld-linux-x86-64.so.2"], {}),
        ([PROGRAMS / "load_python", "{LIBDIR}/{INSTSONAME}".format(**sysconfig.get_config_vars())], {}),
    ],
    ids=["dev mode", "malloc", "tracemalloc", "through the loader", "embedded"],
)
def test_an_interpreter_that_was_started_in_another_way(capture, prefix, variables):
    with notebook(prefix=prefix, env=environment(**variables)) as job, injected(capture, job.pid):
        job.run("import _tracemalloc; bytes(5 << 20); _tracemalloc.stop(); bytes(5 << 20)")
        job.run("small = [b'%367d' % number for number in range(100_000)]")
    site = capture.sites("--at", "end")["cell-2", 1]
    assert (site["bytes"], site["domain"]) == (about(41_000_000), "python")


def test_a_leak_is_found_and_a_cache_that_only_turns_over_is_not(tmp_path):
    loop = "for _ in range(140): kept.append(b'x' * (1 << 19)); time.sleep(0.05)"

    def record(name, bound):
        capture = Capture(tmp_path / name)
        with notebook() as job:
            job.run(f"import collections, time; kept = collections.deque(maxlen={bound})")
            job.run("kept.extend(b'x' * (1 << 19) for _ in range(200))")
            with injected(capture, job.pid):
                job.run(loop)
        return checked(capture.report(), at_survey=False)

    leaky, bounded = at_once(lambda: record("leaky", None), lambda: record("bounded", 200))
    assert place(only_cause(leaky, "leak", "python_objects")["site"]) == ("cell-3", 1)
    assert_stable(bounded)
    assert bounded["ledger"]["before_attach"]["growth_bytes"] < -40 * MIB


def wait_for_hooks(job, capture):
    """Until a block of the plug-in's is seen."""
    seen = "SELECT count(*) FROM v_stacks WHERE function = 'keep'"
    wait_until(lambda: job.run("plugin.keep(3 << 20); plugin.drop()") and capture.value(seen))


@pytest.mark.parametrize("binding", ["RTLD_LAZY", "RTLD_NOW"])
def test_a_library_that_is_loaded_later_gets_hooks(capture, binding):
    with notebook() as job, injected(capture, job.pid):
        job.run(f"import ctypes, os; ctypes.CDLL(None).dlopen(b'{PLUGIN}', os.{binding})")
        job.run(f"plugin = ctypes.CDLL('{PLUGIN}')")
        wait_for_hooks(job, capture)
        job.run("plugin.keep(30 << 20)")
    assert capture.sites()[marked("plugin.c", "PLUGIN")]["blocks"] == 1


def test_a_library_that_is_loaded_again_in_the_same_place_gets_hooks_again(capture):
    with notebook() as job:
        job.run(f"import _ctypes, ctypes; load = lambda: ctypes.CDLL('{PLUGIN}'); plugin = load()")
        with injected(capture, job.pid):
            job.run("_ctypes.dlclose(plugin._handle); plugin = load()")
            wait_for_hooks(job, capture)


def test_frees_that_no_hook_sees_are_no_leak(capture):
    with notebook() as job:
        job.run("import ctypes, random, time; libc = ctypes.CDLL('libc.so.6')")
        job.run("libc.strdup.restype = ctypes.c_void_p")
        job.run("texts = [b'x' * length for length in range(600, 2000, 16)]")
        job.run("make = lambda: ctypes.c_void_p(libc.strdup(random.choice(texts)))")
        job.run("held = [make() for _ in range(3000)]")
        with injected(capture, job.pid):
            job.run(
                "for n in range(300_000): libc.free(held.pop(n * 7 % 3000)); held.append(make()); "
                "n % 2500 or time.sleep(0.04)"
            )
    report = capture.report("--at", "end")
    assert report["verdict"] == "stable"
    assert report["tracked"]["bytes"] < report["peak_bytes"]


def test_a_forked_child_is_not_stopped(capture):
    with notebook() as job:
        job.run("import os, time")
        with injected(capture, job.pid):
            capture.wait_for_more()
            child = job.run("answer = os.fork() or time.sleep(3600)")
            capture.wait_for_more()
            capture.wait_for_more()
            assert int(status(child, "voluntary_ctxt_switches")) < 10
    assert [process["has_stacks"] for process in capture.report()["processes"]] == [True, True]


def test_a_library_with_another_malloc_keeps_it(capture):
    """Its block comes from glibc, and jemalloc's free would crash on it."""
    with notebook(env=environment(LD_PRELOAD=ALLOCATORS["jemalloc"])) as job:
        job.run(f"import ctypes, os; ctypes.CDLL(None).dlopen(b'{PLUGIN}', os.RTLD_LAZY | os.RTLD_DEEPBIND)")
        job.run(f"plugin = ctypes.CDLL('{PLUGIN}'); plugin.keep(100)")
        with injected(capture, job.pid):
            assert job.run("plugin.drop(); plugin.keep(30 << 20); kept = b'x' * (30 << 20)") == "done"
    sites = mebibytes(capture)
    assert marked("plugin.c", "PLUGIN") not in sites
    assert sites["cell-3", 1] >= 30


@pytest.mark.parametrize("allocator", ["glibc", *ALLOCATORS])
def test_operator_new_is_counted_once(capture, allocator):
    env = environment(LD_PRELOAD=ALLOCATORS.get(allocator, ""))
    with job_of(PROGRAMS / "cpp_leak", "wait", env=env) as job, injected(capture, job.pid):
        job.communicate("\n")
    assert 0.6 < capture.sites()[marked("cpp_leak.cpp", "LEAK")]["bytes"] / 60e6 < 1.65
    assert capture.report("--at", "peak")["tracked"]["bytes"] < 1.75 * 60e6


def test_children_old_forked_and_executed_all_get_stacks(capture):
    worker = "import sys; print('ready', flush=True); input(); kept = b'x' * ({} << 20); print(flush=True); input()"
    start = "workers.append(subprocess.Popen([sys.executable, '-c', {!r}], stdin=-1, stdout=-1, bufsize=0))"
    with notebook() as job:
        job.run("import os, subprocess, sys; workers = []")
        job.run(start.format(worker.format(21)) + "; workers[0].stdout.readline()")
        with injected(capture, job.pid):
            job.run(start.format("\n" + worker.format(22)) + "; workers[1].stdout.readline()")
            wait_until(lambda: sum(process["has_stacks"] for process in capture.report()["processes"]) == 3)
            job.run("for each in workers: each.stdin.write(b'\\n'); each.stdout.readline()")
            job.run("_ = os.wait() if os.fork() else (b'x' * (23 << 20), os._exit(0))")
    sites = mebibytes(capture)
    assert [sites.get(key) for key in [("<string>", 1), ("<string>", 2), ("cell-5", 1)]] == [21, 22, 23]
    assert any("had a gap" in notice for notice in capture.notices())


def test_detaching_leaves_the_hooks_idle_and_attaching_again_works(capture):
    with notebook() as job:
        sizes = []
        for round_number in range(6):
            with injected(capture, job.pid) as recorder:
                job.run("kept = None; kept = b'x' * (30 << 20); [str(number) for number in range(100_000)]")
                capture.wait_for_more()
                if round_number == 1:
                    recorder.kill()
            if round_number != 1:
                assert mebibytes(capture, "--at", "end")[f"cell-{2 * round_number + 1}", 1] == 30
                shared = status(job.pid, "RssShmem")
            job.run("for _ in range(3000): bytes(1 << 20)")
            assert round_number == 1 or int(status(job.pid, "RssShmem")) == int(shared) <= 8
            assert (status(job.pid, "TracerPid"), status(job.pid, "Threads")) == ("0", "1")
            sizes.append(int(status(job.pid, "VmSize")))
        assert sizes[-1] - sizes[2] < 10_000
        assert sorted(os.listdir(f"/proc/{job.pid}/fd")) == ["0", "1", "2"]


def test_a_launched_job_can_be_taken_over_once_its_recording_has_stopped(capture, tmp_path):
    second = Capture(tmp_path / "second.memtide")
    with capture.running(PYTHON, "-c", "print(flush=True); input()\nkept = b'x' * (30 << 20)") as run:
        run.stdout.readline()
        (pid,) = [pid for name, pid in children_of(run.pid).items() if name.startswith("python")]
        with attached(second, pid) as recorder:
            assert "another memtide is recording" in recorder.said
        assert memtide("control", capture.path, "stop").returncode == 0
        wait_until(lambda: capture.report()["complete"])
        with injected(second, pid):
            assert "probe-inject" not in Path(f"/proc/{pid}/maps").read_text()
            run.communicate("\n")
    assert mebibytes(second)["<string>", 2] == 30


def test_a_stopped_process_is_injected_when_it_goes_on(capture):
    with notebook() as job:
        job.send_signal(signal.SIGSTOP)
        wait_until(lambda: status(job.pid, "State") == "T")
        with attached(capture, job.pid) as recorder:
            assert "because it was stopped" in recorder.said
            assert status(job.pid, "State") == "T"
            job.send_signal(signal.SIGCONT)
            read_until(recorder.stderr, "Stacks begin only at")
            job.run("kept = b'x' * (30 << 20)")
    assert mebibytes(capture)["cell-1", 1] == 30
    assert not any("No stacks for" in notice for notice in capture.notices())
