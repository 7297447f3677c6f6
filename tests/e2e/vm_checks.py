"""What needs a kernel of its own: cgroup v2, swap, Yama and a network file system. tests/vm/run boots it."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from faults import checked
from injection import attached, has_probe, injected, job_of, notebook
from kernels import kernel
from support import (
    AS_NOBODY,
    MEMTIDE,
    MIB,
    PROGRAMS,
    PYTHON,
    SOURCES,
    Capture,
    environment,
    marked,
    place,
    run_with_module,
    started,
    wait_until,
)

GROW = """import sys, time
kept = []
for _ in range(int(sys.argv[1])):
    kept.append(b"x" * (2 << 20))
    time.sleep(0.1)
print(flush=True); input()
"""
GUILTY = ("<string>", 4)


@pytest.fixture(autouse=True)
def only_in_the_guest():
    assert " /mnt 9p " in Path("/proc/mounts").read_text(), "these change the kernel's settings: use tests/vm/run"


@pytest.fixture
def in_cgroup(tmp_path):
    """Given its settings, returns the words that run a command in a new one."""

    def make(**settings):
        folder = Path("/sys/fs/cgroup", tmp_path.name)
        folder.mkdir()
        for name, value in settings.items():
            (folder / f"memory.{name.replace('_', '.')}").write_text(str(value))
        return ["sh", "-c", f'echo $$ > {folder}/cgroup.procs && exec "$@"', "sh"]

    return make


def grow_in(cgroup, capture, blocks):
    return started(*cgroup, MEMTIDE, "run", "-o", capture.path, PYTHON, "-c", GROW, blocks)


def test_the_oom_killer_takes_the_job_and_the_capture_says_so(capture, in_cgroup):
    with grow_in(in_cgroup(max=200 * MIB, swap_max=0), capture, 1000) as run:
        errors = run.communicate()[1]
    report = checked(capture.report(), at_survey=False)
    assert (run.returncode, report["complete"]) == (-9, True), errors
    assert report["exit"] == {"code": None, "signal": 9, "oom": True}
    assert [finding["kind"] for finding in report["findings"]] == ["oom_kill", "leak"]
    assert "200 MiB" in report["findings"][0]["summary"]
    assert place(report["findings"][1]["site"]) == GUILTY
    assert 150 * MIB < report["peak_bytes"] < 210 * MIB
    assert os.listdir("/dev/shm") == []


def test_the_job_is_warned_and_saves_its_work_before_the_kill(capture, in_cgroup, tmp_path):
    saves = "import signal; signal.signal(signal.SIGUSR1, lambda *_: open('checkpoint', 'w').write(str(len(kept))))"
    job = [PYTHON, "-c", GROW.replace("import sys, time", f"import sys, time; {saves}"), 1000]
    flags = ["-o", capture.path, "--on-warning", 'kill -USR1 "$MEMTIDE_PID"', "--metrics", "job.prom"]
    with started(*in_cgroup(max=500 * MIB, swap_max=0), MEMTIDE, "run", *flags, *job, cwd=tmp_path) as run:
        errors = run.communicate()[1]
    assert (run.returncode, capture.report()["exit"]["oom"]) == (-9, True), errors
    before_the_kill = errors.partition("memtide: recorded")[0]
    assert before_the_kill.count("warning: The job reaches the cgroup's limit of 500 MiB") == 1, errors
    assert "<string>:4" in before_the_kill
    assert 0 < int((tmp_path / "checkpoint").read_text()) < 240
    assert 'limit="cgroup"' in (tmp_path / "job.prom").read_text()


def test_an_oom_kill_of_the_whole_container_is_called_probable(capture, in_cgroup, tmp_path):
    with grow_in(in_cgroup(max=200 * MIB, swap_max=0, oom_group=1), capture, 1000) as run:
        run.communicate()
    report = Capture(shutil.copy(capture.path, tmp_path / "alone.memtide")).report()
    assert (run.returncode, report["complete"]) == (-signal.SIGKILL, False)
    assert [finding["kind"] for finding in report["findings"]] == ["oom_kill", "leak"]
    assert "probable" in report["findings"][0]["summary"].lower()
    assert place(report["findings"][1]["site"]) == GUILTY


def test_another_kill_is_not_called_an_oom_kill(capture, in_cgroup):
    with started(*in_cgroup(max=200 * MIB), MEMTIDE, "run", "-o", capture.path, "sh", "-c", "kill -9 $$") as run:
        run.communicate()
    assert capture.report()["exit"] == {"code": None, "signal": 9, "oom": False}


def test_what_is_swapped_out_still_counts(capture, in_cgroup):
    with grow_in(in_cgroup(max=120 * MIB), capture, 110) as run:
        run.stdout.readline()
        wait_until(lambda: capture.value("SELECT max(python_objects) FROM v_ledger_samples") > 210 * MIB)
        errors = run.communicate("\n")[1]
    report = checked(capture.report(), at_survey=False)
    assert "began to swap" in errors
    assert report["processes"][0]["peak_rss_bytes"] < 140 * MIB
    assert 220 * MIB < report["peak_bytes"] < 260 * MIB
    assert (report["findings"][0]["kind"], place(report["findings"][0]["site"])) == ("leak", GUILTY)
    assert capture.sites()[GUILTY]["bytes"] == pytest.approx(220 * MIB, rel=0.05)


def test_a_network_file_system_can_be_recorded_to_and_read_live():
    capture = Capture(Path("/mnt/run.memtide"))
    with capture.running(PYTHON, "-c", GROW, 30) as run:
        run.stdout.readline()
        wait_until(lambda: GUILTY in capture.sites())
        assert sorted(os.listdir("/mnt")) == ["run.memtide", "run.memtide-journal"]
        run.communicate("\n")
    assert capture.report()["complete"]
    assert os.listdir("/mnt") == ["run.memtide"]


class TestYama:
    @pytest.fixture
    def capture(self, public_memtide):
        Path("/proc/sys/kernel/yama/ptrace_scope").write_text("1")
        yield Capture(public_memtide.parent.parent / "run.memtide")
        Path("/proc/sys/kernel/yama/ptrace_scope").write_text("0")

    def test_a_user_is_told_the_remedy_and_gets_the_rest(self, capture, public_memtide):
        with job_of(shutil.copy(PROGRAMS / "waits", public_memtide.parent), "read", **AS_NOBODY) as job:
            with attached(capture, job.pid, program=public_memtide, **AS_NOBODY) as recorder:
                assert "sudo sysctl kernel.yama.ptrace_scope=0" in recorder.said
                wait_until(lambda: capture.value("SELECT count(*) FROM v_ledger_samples"))
            assert not has_probe(job.pid)
            with injected(capture, job.pid, program=public_memtide):
                job.communicate("\n")
        assert marked("waits.c", "KEPT") in capture.sites()

    def test_a_job_that_allows_it_can_be_injected_twice(self, capture, public_memtide):
        with notebook(**AS_NOBODY) as job:
            job.run("import ctypes; ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1), 0, 0, 0)")
            for cell in (2, 3):
                with injected(capture, job.pid, program=public_memtide, **AS_NOBODY):
                    job.run("kept = None; kept = b'x' * (30 << 20)")
                assert (f"cell-{cell}", 1) in capture.sites()

    def test_a_launched_job_can_be_read(self, capture, public_memtide):
        with started(public_memtide, "run", "-o", capture.path, PYTHON, "-c", GROW, 30, **AS_NOBODY) as run:
            run.stdout.readline()
            wait_until(lambda: capture.value("SELECT max(python_objects) FROM v_ledger_samples") > 55 * MIB)
            run.communicate("\n")
        assert capture.notices() == []

    def test_a_job_can_record_itself(self, capture, public_memtide):
        env = environment(PYTHONPATH=public_memtide.parent.parent / "lib/memtide/python")
        script = shutil.copy(SOURCES / "recorded_part.py", public_memtide.parent)
        run_with_module(PYTHON, script, capture.path, 8, env=env, **AS_NOBODY)
        site = capture.report("--at", "end")["sites"][0]
        assert (place(site), site["holder"]["path"]) == (marked("recorded_part.py", "MADE"), "recorded_part:pages")

    @pytest.mark.usefixtures("capture")
    def test_the_magics_need_no_root_and_explain_an_oom_kill(self, public_memtide, in_cgroup, tmp_path):
        folder = public_memtide.parent.parent
        as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        in_cgroup(max=500 * MIB, swap_max=0)
        with kernel(folder, PYTHON, folder / "lib/memtide/python", as_nobody) as run:
            Path("/sys/fs/cgroup", tmp_path.name, "cgroup.procs").write_text(run("import os; os.getpid()")["result"])
            run("%load_ext memtide")
            assert re.search(r"40.0 MiB +In\[3\]:2", run("%%memtide\ntable = b'x' * (40 << 20)")["text"])
            assert re.search(r"40.0 MiB +__main__:table", run("%memtide top")["text"])
            assert run(GROW.replace("int(sys.argv[1])", "1000")) is None
            assert "%memtide last" in run("%load_ext memtide")["text"]
            shown = run("%memtide last")["text"]
        assert re.search(r"out of memory.*Leak: .*`kept`.*In\[5\]:4", shown, re.DOTALL | re.IGNORECASE), shown
