"""`memtide run` leaves the job as it would be without it, and the capture survives what happens to either."""

import os
import pty
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import (
    BUILD,
    MEMTIDE,
    MIB,
    PROGRAMS,
    PYTHON,
    Capture,
    children_of,
    environment,
    memtide,
    started,
    wait_until,
)

COUNT_SIGNALS = """
import os, signal
watched = {signal.SIGINT, signal.SIGTERM, signal.SIGRTMIN, signal.SIGRTMIN + 1}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
print("ready", flush=True)
while (number := signal.sigwaitinfo(watched).si_signo) != signal.SIGRTMIN + 1:
    print(number, flush=True)
"""


def test_exit_codes_are_the_jobs(capture):
    capture.run("sh", "-c", "exit 42", expect=42)
    assert capture.report()["exit"] == {"code": 42, "signal": None, "oom": False}
    capture.run("sh", "-c", "kill -SEGV $$", expect=-11, cwd=capture.path.parent)
    assert capture.report()["exit"] == {"code": None, "signal": 11, "oom": False}


@pytest.mark.parametrize(
    ("content", "mode", "code", "reason"),
    [
        (None, 0, 127, "No such file"),
        (b"#!/bin/sh\n", 0o644, 126, "permission denied"),
        (b"#!/no/such/python\n", 0o755, 127, "interpreter does not exist"),
        (b"\x7fELF\0\0", 0o755, 126, "format"),
    ],
)
def test_a_job_that_cannot_start_costs_no_capture(capture, tmp_path, content, mode, code, reason):
    program = tmp_path / "job"
    if content:
        program.write_bytes(content)
        program.chmod(mode)
    capture.path.write_text("precious")
    (line,) = capture.run(program, expect=code).stderr.splitlines()
    assert reason in line
    assert capture.path.read_text() == "precious"
    assert {path.name for path in tmp_path.iterdir()} <= {"job", capture.path.name}


def test_own_failures_are_125_and_come_before_the_job(capture, tmp_path):
    capture.path.write_text("precious")
    for flags, reason in [
        (["-o", capture.path], "--force"),
        (["-o", tmp_path / "missing" / "x"], "cannot create"),
        (["-o", tmp_path, "--force"], "not a regular file"),
        (["--exact", "--no-stacks"], "excludes"),
        (["--bogus"], "--bogus"),
    ]:
        result = memtide("run", *flags, "--", "echo", "ran", cwd=tmp_path)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (125, "", 1)
        assert reason in result.stderr
    assert capture.path.read_text() == "precious"
    assert memtide("run").returncode == 125


def test_a_capture_that_is_being_recorded_is_never_replaced(capture):
    with capture.running("sh", "-c", "echo; cat") as job:
        job.stdout.readline()
        assert "still being recorded" in capture.run("true", expect=125).stderr
        job.communicate()
    assert capture.report()["complete"]


def test_the_default_name_and_a_command_without_the_dashes(tmp_path):
    (tmp_path / "train.py").write_text("import sys; print(sys.argv[1:])")
    result = memtide("run", PYTHON, "train.py", "--force", "-o", "", "--", "report", cwd=tmp_path)
    assert result.stdout == "['--force', '-o', '', '--', 'report']\n"
    (written,) = tmp_path.glob("train-*")
    assert f"memtide open {written.name}" in result.stderr
    assert written.stat().st_mode & 0o777 == 0o600


def test_a_script_without_a_first_line_runs_as_in_a_shell(capture, tmp_path):
    (tmp_path / "job").write_text("echo $1")
    (tmp_path / "job").chmod(0o755)
    assert capture.run(tmp_path / "job", "hello").stdout == "hello\n"


def test_descriptors_signals_and_limits_pass_through(capture):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 400))
        os.close(0)

    with open(os.devnull) as extra:
        options = {"pass_fds": [extra.fileno()], "preexec_fn": prepare}
        for command in (
            ["grep", "-E", "^Sig(Blk|Ign|Cgt)|open files", "/proc/self/status", "/proc/self/limits"],
            ["ls", "/proc/self/fd"],
        ):
            assert capture.run(*command, **options).stdout == subprocess.check_output(command, text=True, **options)


def test_closing_standard_output_is_seen_at_once(capture):
    with capture.running("sh", "-c", "echo hello; exec >&-; read -r line") as job:
        assert job.stdout.read() == "hello\n"
        job.communicate("\n")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_arrives_once(capture, send):
    with capture.running(PYTHON, "-c", COUNT_SIGNALS) as job:
        assert job.stdout.readline() == "ready\n"
        # Real-time signals queue, so a second copy could not go unnoticed.
        for number in (signal.SIGTERM, signal.SIGRTMIN):
            send(job.pid, number)
            assert job.stdout.readline() == f"{number:d}\n"
        os.kill(job.pid, signal.SIGRTMIN + 1)
        assert job.stdout.read() == ""
        assert job.wait(60) == 0


def test_a_signal_from_the_job_to_its_parent_goes_up(capture):
    job = [MEMTIDE, "run", "-o", capture.path, "sh", "-c", "kill -USR1 $PPID; read -r line"]
    with started("sh", "-c", 'trap "echo got it" USR1; exec 3<&0; "$@" <&3 & wait; wait', "sh", *job) as shell:
        assert shell.stdout.readline() == "got it\n"
        shell.communicate("\n")
    assert capture.report()["exit"]["code"] == 0


def test_helpers_do_not_answer_to_memtides_command_line(capture):
    with capture.running("sh", "-c", "echo; exec cat") as job:
        job.stdout.readline()
        for name in ("memtide-rec", "signal-witness"):
            assert Path(f"/proc/{children_of(job.pid)[name]}/cmdline").read_text().rstrip("\0") == name
        job.communicate()


def test_a_reader_that_the_shell_started_is_not_part_of_the_job(capture):
    script = 'exec 3> >(exec cat); exec "$@" >&3'
    subprocess.run(["bash", "-c", script, "bash", MEMTIDE, "run", "-o", capture.path, "sleep", "0.3"], check=True)
    assert [process["command"] for process in capture.report()["processes"]] == ["sleep 0.3"]


def test_force_never_replaces_the_jobs_own_script(capture):
    capture.path.write_text("echo precious")
    assert "part of the command" in capture.run("sh", capture.path, expect=125).stderr
    assert capture.path.read_text() == "echo precious"


def test_ctrl_c_on_a_terminal_ends_the_job_and_closes_the_capture(capture):
    pid, terminal = pty.fork()
    if pid == 0:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execv(MEMTIDE, [MEMTIDE, "run", "-o", capture.path, "--", "sh", "-c", "test -t 0 && echo ready && exec cat"])
    assert b"ready" in os.read(terminal, 100)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT
    os.close(terminal)
    assert capture.report()["complete"]


def test_ctrl_c_stops_a_shell_loop_of_runs(tmp_path):
    """Bash goes on with its script unless the command has died of the signal."""
    loop = 'for name in first second; do "$0" run -o $name -- sh -c "echo ready; exec cat"; done'
    with started("bash", "-c", loop, MEMTIDE, cwd=tmp_path) as shell:
        shell.stdout.readline()
        os.killpg(shell.pid, signal.SIGINT)
        assert shell.wait(timeout=60) == -signal.SIGINT
    assert os.listdir(tmp_path) == ["first"]


def test_a_killed_job_keeps_its_last_allocation(capture):
    capture.run(PYTHON, "-c", "import os\nkept = b'x' * (200 << 20)\nos.kill(os.getpid(), 9)", expect=-9)
    report = capture.report()
    assert (report["complete"], report["exit"]["signal"], report["sites"][0]["line"]) == (True, 9, 2)
    assert round(report["sites"][0]["growth_bytes"] / MIB) == 200


@pytest.mark.parametrize("flags", [(), ("--exact",)], ids=["sampled", "exact"])
def test_a_killed_recorder_leaves_the_job_and_a_readable_capture(capture, tmp_path, flags):
    # What a .pth file imports is also put down to line 1 of "<string>".
    script = "\nkept = b'x' * (200 << 20)\nprint(flush=True); input()\nprint(len([str(n) for n in range(500_000)]))"
    with capture.running(PYTHON, "-c", script, flags=flags) as job:
        job.stdout.readline()
        capture.wait_for_more()
        assert not capture.report()["complete"]
        capture.wait_for_more()
        recorder = children_of(job.pid)["memtide-rec"]
        assert os.getsid(recorder) == recorder
        os.kill(recorder, signal.SIGKILL)
        output, errors = job.communicate("\n")
    assert (job.returncode, output) == (0, "500000\n")
    assert "the recorder was killed" in errors
    for each in (capture, Capture(shutil.copy(capture.path, tmp_path / "copy.memtide"))):
        report = each.report("--at", "peak")
        assert (report["complete"], round(report["sites"][0]["bytes"] / MIB)) == (False, 200)
        assert "cut off" in report["notices"][0]


def test_a_killed_supervisor_leaves_the_job_and_the_recording(capture):
    with capture.running("sh", "-c", "echo; read -r line; echo $line") as job:
        job.stdout.readline()
        capture.wait_for_more()
        job.kill()
        assert job.communicate("on\n")[0] == "on\n"
    wait_until(lambda: capture.report()["complete"])
    assert capture.report()["exit"]["code"] is None


def test_a_capture_that_cannot_grow_does_not_stop_the_job(capture):
    with capture.running("sh", "-c", "echo; cat") as job:
        job.stdout.readline()
        capture.wait_for_more()
        recorder = children_of(job.pid)["memtide-rec"]
        resource.prlimit(recorder, resource.RLIMIT_FSIZE, (0, 0))
        wait_until(lambda: not os.path.exists(f"/proc/{recorder}"))
        output, errors = job.communicate("on")
    assert (job.returncode, output, errors.count("cannot write")) == (0, "on", 1)
    assert capture.report()["duration_s"] > 0


def test_memtide_works_from_a_folder_with_a_space(capture, tmp_path):
    home = tmp_path / "my tools"
    shutil.copytree(BUILD / "lib", home / "lib")
    (home / "bin").mkdir()
    copy = shutil.copy(MEMTIDE, home / "bin")
    with started(
        copy, "run", "-o", capture.path, PROGRAMS / "every_hook", env=environment(XDG_CACHE_HOME=tmp_path)
    ) as job:
        assert job.wait(60) == 0
    assert capture.sites()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is no core to spare")
def test_the_recorder_keeps_off_the_core_on_which_the_job_runs(capture):
    cores = os.sched_getaffinity(0)
    script = """
import os, select, sys
print(sorted(os.sched_getaffinity(0)), flush=True)
for core in sys.argv[1:]:
    os.sched_setaffinity(0, {int(core)})
    while not select.select([0], [], [], 0)[0]:
        pass
    os.read(0, 1)
os.read(0, 1)
"""
    with capture.running(PYTHON, "-c", script, str(min(cores)), str(max(cores))) as job:
        assert job.stdout.readline() == f"{sorted(cores)}\n"
        recorder = children_of(job.pid)["memtide-rec"]
        for spare in (cores - {min(cores)}, cores - {max(cores)}, cores):
            wait_until(lambda spare=spare: os.sched_getaffinity(recorder) == spare)
            job.stdin.write("\n")
            job.stdin.flush()
        assert job.wait() == 0
